-- The sums of each build of int_parcels. A build never changes, so each is summed once.
with parcels as (
    select
        *,
        {{ accrued_on_parcel() }} as accrued
    from {{ ref('int_parcels') }}
    where build > {{ last_build() }}
),

-- A bill covers each date's cost, and whatever it differs by falls on the parcel's day.
covering as (
    select
        *,
        case
            when accrued = expected and accrued != 0 then 0
            when event_date = parcel_day then cost - accrued
            else cost
        end as covered,
        case
            when belonging != 'parcel' then invoiced
            when event_date = parcel_day then billed - coalesce(expected, 0) + accrued
            else 0
        end as variance
    from parcels
),

summed as (
    select
        build,
        event_date,
        carrier_id,
        parcel_day,
        version,
        {{ net('covered + variance') }} as billed_cost,
        {{ net('invoiced') }} as invoiced,
        {{ net('covered') }} as covered,
        {{ net("case when belonging = 'unnamed' then charges end") }} as unnamed_charges,
        {{ net("case when belonging = 'unnamed' then credits end") }} as unnamed_credits,
        cast(sum(sign) as bigint) as row_count,
        cast(sum(case when belonging in ('parcel', 'unnamed') and charges > 0 then sign else 0 end) as bigint)
            as charged_rows
    from covering
    group by build, event_date, carrier_id, parcel_day, version
)

select * from summed
