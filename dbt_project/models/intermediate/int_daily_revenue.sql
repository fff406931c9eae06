-- daily_revenue as the candidate would leave it.
{{ config(materialized='view') }}

with daily as (
    select
        event_date,
        carrier_id,
        cast(sum(row_count) as bigint) as row_count,
        {{ total('revenue') }} as revenue,
        {{ total('carrier_cost') }} as carrier_cost
    from {{ ref('int_member_days') }}
    group by event_date, carrier_id
)

select * from daily
