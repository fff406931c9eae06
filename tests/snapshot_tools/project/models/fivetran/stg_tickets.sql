{{ snapshot_tools.stage_fivetran_snapshot(ref('snap_tickets')) }}
