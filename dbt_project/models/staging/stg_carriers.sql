-- The carrier snapshot without what may be mid-sync: one row per version of a record that counts.
{{ stage_fivetran_snapshot(
    ref('snap_carriers'), unique_key='record_id', holdback_minutes=this_run().holdback_minutes
) }}
