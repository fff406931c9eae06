-- One row per date and carrier version: the published totals, moved by the candidate. Published rows are in files that
-- never change, so only those of the pending keys are counted again, by int_recount.
with terms as (
    select
        event_date,
        carrier_id,
        carrier_key,
        row_count,
        revenue,
        carrier_cost
    from {{ source('published', 'member_days') }}

    union all

    select
        event_date,
        carrier_id,
        carrier_key,
        row_delta as row_count,
        revenue_delta as revenue,
        cost_delta as carrier_cost
    from {{ ref('int_member_changes') }}
    where version > {{ this_run().published_version }}
),

days as (
    select
        event_date,
        carrier_id,
        carrier_key,
        cast(sum(row_count) as bigint) as row_count,
        {{ total('revenue') }} as revenue,
        {{ total('carrier_cost') }} as carrier_cost
    from terms
    group by event_date, carrier_id, carrier_key
)

select * from days
where row_count != 0 or revenue != 0 or carrier_cost != 0
