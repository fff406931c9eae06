-- One row per date and carrier that lines count on. Unbilled parcels have no rows anywhere: they are the day's cost
-- less what is covered here.
with parcels as (
    select
        *,
        {{ accrued_on_parcel() }} as accrued
    from {{ ref('int_parcels') }}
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

dated as (
    select
        covering.event_date,
        covering.carrier_id,
        covering.parcel_day,
        sum(covering.covered + covering.variance) as billed_cost,
        sum(covering.invoiced) as invoiced,
        sum(covering.covered) as covered,
        sum(case when covering.version > releases.version then covering.covered end) as covered_of_newer_cost,
        sum(case when covering.belonging = 'unnamed' then covering.charges end) as unnamed_charges,
        sum(case when covering.belonging = 'unnamed' then covering.credits end) as unnamed_credits,
        max(covering.belonging in ('parcel', 'unnamed') and covering.charges > 0) as is_charged
    from covering
    left join {{ source('finance', 'releases') }} as releases on {{ same_carrier_day('covering', 'releases') }}
    group by covering.event_date, covering.carrier_id, covering.parcel_day
),

-- The accrual is relieved in the month that is invoiced, which is that of the parcel's day.
settled as (
    select
        parcel_day as event_date,
        carrier_id,
        sum(covered) as settled
    from dated
    where event_date >= {{ books_start() }}
    group by parcel_day, carrier_id
),

days as (
    select
        dated.event_date,
        dated.carrier_id,
        {{ total('dated.billed_cost') }} as billed_cost,
        {{ total('dated.invoiced') }} as invoiced,
        {{ total('dated.covered') }} as covered,
        {{ total('dated.covered_of_newer_cost') }} as covered_of_newer_cost,
        {{ total('dated.unnamed_charges') }} as unnamed_charges,
        {{ total('dated.unnamed_credits') }} as unnamed_credits,
        cast(coalesce(max(settled.settled), 0) as {{ type_total() }}) as settled,
        max(dated.is_charged) as is_charged
    from dated
    left join settled on {{ same_carrier_day('dated', 'settled') }}
    group by dated.event_date, dated.carrier_id
)

select * from days
