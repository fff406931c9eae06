{{ snapshot_tools.cut_to_sample(source('raw', 'orders'), ref('drawn_lines'), ['order_id', 'line']) }}
