{{ snapshot_tools.stage_fivetran_snapshot(ref('plain_snap_tickets')) }}
