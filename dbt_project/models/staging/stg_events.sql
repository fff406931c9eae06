-- One row per delivered row of a pending key that has more to it than one new row, also of readings that no longer
-- count.
{{ config(materialized='view') }}

{{ delivered_rows(
    source('scope', 'known_rows'),
    ref('stg_event_readings'),
    ['events._is_contested as is_contested', 'readings.pending_cause', 'readings.last_published_on']
) }}
