-- One row per pending key with history: the delivered row that wins, void or not.
{{ config(materialized='view') }}

{% set run = this_run() %}
{% set carried = ['shipment_id', 'event_type'] + event_values()
    + ['is_void', 'reading_id', 'line', 'delivery_id', 'pending_cause'] %}

with rivals as (
    select
        *,
        max(event_timestamp) over same_key as last_at,
        max(pending_cause is null and not is_void) over same_key as had_row,
        max(coalesce(pending_cause = 'arrival', false)) over same_key as has_arrival
    from {{ ref('int_rivals') }}
    window same_key as (partition by shipment_id, event_type, stretch)
),

winners as (
    select
        {{ carried | join(', ') }},
        stretch,
        last_at,
        had_row,
        has_arrival
    from rivals
    where place = 1

    union all

    select
        {{ carried | join(', ') }},
        {{ 'event_timestamp' if has_gaps(run) else start_of_time() }} as stretch,
        event_timestamp as last_at,
        false as had_row,
        false as has_arrival
    from {{ ref('stg_events') }}
    where is_live and not is_contested
)

select * from winners
