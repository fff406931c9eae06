{% snapshot snap_report %}
{{ config(strategy='snapshot_tools.report', unique_key='report_row_id') }}
{{ snapshot_tools.report_snapshot_rows(ref('report_with_fingerprint')) }}
{% endsnapshot %}


{% snapshot snap_reports %}
{{ config(
    strategy='snapshot_tools.report',
    unique_key='report_row_id',
    dbt_valid_to_current="cast('9999-12-31' as timestamp)"
) }}
{{ snapshot_tools.report_snapshot_rows(ref('reports_with_fingerprint'), group_by='report_name') }}
{% endsnapshot %}


{# The usual recipe: a snapshot by key. #}
{% snapshot plain_snap_report %}
{{ config(strategy='check', unique_key='a', check_cols='all') }}
select * from {{ source('raw', 'report') }}
{% endsnapshot %}
