{% snapshot snap_tickets %}
{{ config(
    strategy='snapshot_tools.fivetran',
    unique_key='id',
    hard_deletes='invalidate',
    post_hook='{{ snapshot_tools.record_snapshot_run() }}'
) }}
{{ snapshot_tools.fivetran_snapshot_rows(source('raw', 'tickets')) }}
{% endsnapshot %}


{# Every option that changes a snapshot's shape. #}
{% snapshot snap_lines %}
{{ config(
    strategy='snapshot_tools.fivetran',
    unique_key=['order_id', 'line_id'],
    hard_deletes='new_record',
    dbt_valid_to_current="cast('2999-01-01' as timestamp)",
    snapshot_meta_column_names={'dbt_valid_from': 'starts_at', 'dbt_valid_to': 'ends_at'},
    post_hook='{{ snapshot_tools.record_snapshot_run() }}'
) }}
{{ snapshot_tools.fivetran_snapshot_rows(source('raw', 'lines')) }}
{% endsnapshot %}


{# The usual recipe. #}
{% snapshot plain_snap_tickets %}
{{ config(strategy='timestamp', unique_key='id', updated_at='_fivetran_synced', hard_deletes='invalidate') }}
select *, {{ snapshot_get_time() }} as dbt_snapshot_at from {{ source('raw', 'tickets') }}
{% endsnapshot %}
