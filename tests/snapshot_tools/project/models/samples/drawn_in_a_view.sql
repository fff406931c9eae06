{{ snapshot_tools.sample_keys(source('raw', 'orders'), 'order_id', size=20) }}
