{#- `line` and `capture_id` are outside the fingerprint. They say how, and from where, a version first came. -#}
{% snapshot snap_reports %}

{{ config(strategy='report', unique_key='report_row_id') }}

{{ report_snapshot_rows(ref('reports_with_fingerprint'), group_by='report_name', cells_as_text=false) }}

{% endsnapshot %}
