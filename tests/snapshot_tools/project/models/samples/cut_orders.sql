{{ snapshot_tools.cut_to_sample(source('raw', 'orders'), ref('drawn'), 'order_id') }}
