-- The floor: the night's CSV as typed Parquet. Every alternative begins with this.
copy (
    select * from read_csv(
        'night.csv',
        auto_detect = false,
        header = true,
        columns = {
            'shipment_id': 'varchar',
            'event_type': 'varchar',
            'event_timestamp': 'timestamp',
            'carrier_id': 'varchar',
            'hub_id': 'varchar',
            'revenue': 'decimal(18, 4)',
            'carrier_cost': 'decimal(18, 4)',
            'updated_at': 'timestamp',
            'is_void': 'boolean'
        }
    )
) to 'night.parquet' (format parquet);
