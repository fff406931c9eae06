-- One row per new delivered row that is the only one of its key. Nearly all of a night is here, and needs no ranking.
{{ config(materialized='view') }}

{{ delivered_rows(
    source('scope', 'first_rows'), ref('stg_event_readings'), ['readings.pending_cause', 'readings.last_published_on']
) }}
