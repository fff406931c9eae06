-- One row per date and carrier that lines count on. Unbilled parcels have no rows anywhere: they are the day's cost
-- less what is covered here.
with dated as (
    select
        sums.event_date,
        sums.carrier_id,
        sums.parcel_day,
        sum(sums.billed_cost) as billed_cost,
        sum(sums.invoiced) as invoiced,
        sum(sums.covered) as covered,
        sum(case when sums.version > releases.version then sums.covered end) as covered_of_newer_cost,
        sum(sums.unnamed_charges) as unnamed_charges,
        sum(sums.unnamed_credits) as unnamed_credits,
        sum(sums.charged_rows) > 0 as is_charged
    from {{ ref('int_billed_sums') }} as sums
    left join {{ source('finance', 'releases') }} as releases on {{ same_carrier_day('sums', 'releases') }}
    group by sums.event_date, sums.carrier_id, sums.parcel_day
    having sum(sums.row_count) > 0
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
