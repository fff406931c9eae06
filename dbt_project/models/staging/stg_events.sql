-- One row per usable delivered row, also of readings that no longer count, with its rank and why it may be pending.
{{ config(materialized='view') }}

with events as (
    select * from {{ source('raw', 'events') }}
    where reason is null
),

readings as (
    select * from {{ ref('stg_event_readings') }}
),

ranked as (
    select
        events.key_hash,
        events.shipment_id,
        events.event_type,
        {%- for column in event_values() %}
        events.{{ column }},
        {%- endfor %}
        events.is_void,
        events.updated_at,
        events.reading_id,
        events.line,
        readings.delivery_id,
        readings.delivery_order,
        readings.is_live,
        readings.ignore_resent_rows,
        readings.pending_cause,
        coalesce(events.updated_at, readings.landed_at) as ranked_at
    from events
    inner join readings on events.reading_id = readings.reading_id
)

select * from ranked
