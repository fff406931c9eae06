-- One row per live delivered row of a pending key that has several, with its place among them and its key's amounts.
-- A blank never erases an amount: each comes from the best row that states one, unless a void is better still.
{{ config(materialized='view') }}

{% set key = key_parts(this_run()) | join(', ') ~ ', stretch' %}
{% set gives_an_amount = billable('place in (revenue_place, cost_place)', 'event_type', this_run()) %}

with contested as (
    select * from {{ ref('stg_events') }}
    where is_contested
),

ranked as (
    {{ ranked_rows('contested') }}
),

stated as (
    select
        *,
        min(case when revenue is not null or is_void then place end) over same_key as revenue_place,
        min(case when carrier_cost is not null or is_void then place end) over same_key as cost_place,
        max(event_timestamp) over same_key as last_at,
        max(not is_void) over same_key as has_row,
        max(pending_cause is null and not is_void) over same_key as had_row,
        max(coalesce(pending_cause = 'arrival', false)) over same_key as has_arrival
    from ranked
    window same_key as (partition by {{ key }})
),

with_amounts as (
    select
        *,
        max(case when place = revenue_place and not is_void then revenue end) over same_key as key_revenue,
        max(case when place = revenue_place and not is_void then currency end) over same_key as key_currency,
        max(case when place = cost_place and not is_void then carrier_cost end) over same_key as key_carrier_cost,
        max(case when place = cost_place and not is_void then cost_currency end) over same_key as key_cost_currency,
        max(coalesce(pending_cause = 'arrival' and (place = 1 or {{ gives_an_amount }}), false)) over same_key
            as is_changed_by_arrival,
        -- The file that changes the fact: the winner's, or one that only brings it an amount.
        coalesce(
            case when pending_cause is not null then delivery_id end,
            max(case when pending_cause is not null and {{ gives_an_amount }} then delivery_id end) over same_key
        ) as pending_delivery_id
    from stated
    window same_key as (partition by {{ key }})
)

select * from with_amounts
