{{ snapshot_tools.cut_to_sample(source('raw', 'regions'), ref('cut_customers'), 'region') }}
