-- One row per report and line.
{{ config(materialized='view') }}

{{ with_fingerprint(source('reports', 'reports'), ref('report_fingerprints'), group_by='report_name') }}
