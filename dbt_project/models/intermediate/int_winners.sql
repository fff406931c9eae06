-- One row per pending key with history: the delivered row that wins, void or not, with the key's amounts.
{{ config(materialized='view') }}

{% set carried = ['shipment_id', 'event_type', 'is_void', 'reading_id', 'line', 'last_published_on']
    + event_values() | reject('in', money_values()) | list %}

with winners as (
    select
        {{ carried | join(', ') }},
        case when is_changed_by_arrival then 'arrival' else pending_cause end as pending_cause,
        key_revenue as revenue,
        key_carrier_cost as carrier_cost,
        key_currency as currency,
        key_cost_currency as cost_currency,
        coalesce(pending_delivery_id, delivery_id) as delivery_id,
        stretch,
        last_at,
        had_row,
        has_arrival,
        true as is_contested
    from {{ ref('int_rivals') }}
    where place = 1

    union all

    select
        {{ carried | join(', ') }},
        pending_cause,
        revenue,
        carrier_cost,
        currency,
        cost_currency,
        delivery_id,
        event_timestamp as stretch,
        event_timestamp as last_at,
        false as had_row,
        false as has_arrival,
        false as is_contested
    from {{ ref('stg_events') }}
    where is_live and not is_contested
)

select * from winners
