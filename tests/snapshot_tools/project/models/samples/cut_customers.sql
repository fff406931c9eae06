{{ snapshot_tools.cut_to_sample(source('raw', 'customers'), ref('cut_orders'), 'id', sample_key='customer_id') }}
