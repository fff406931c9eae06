-- One row per report. The header is on every row, so a renamed column changes the fingerprint too.
{{ config(materialized='view') }}

{{ fingerprint_table(source('reports', 'reports'), columns=['header', 'cells'], group_by='report_name') }}
