{{ snapshot_tools.stage_fivetran_snapshot(ref('snap_lines'), ['order_id', 'line_id'], holdback_minutes=30) }}
