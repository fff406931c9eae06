{{ snapshot_tools.stage_fivetran_snapshot(source('raw', 'their_snapshot')) }}
