-- The sums of each build of int_parcels. A build never changes, so each is summed once.
with parcels as (
    select
        *,
        {{ accrued_on_parcel() }} as accrued
    from {{ ref('int_parcels') }}
    where build > {{ last_build() }}
),

-- A bill covers each date's cost. What is still to be billed stays on the parcel's day, or where a cost is foreign, on
-- each date in proportion.
covering as (
    select
        *,
        case
            when accrued = 0 then cost
            when accrued = expected then 0
            when has_foreign_cost then cost - {{ times_ratio('cost', 'accrued', 'expected') }}
            when event_date = parcel_day then cost - accrued
            else cost
        end as covered,
        case
            when accrued = 0 then original_cost
            else original_cost - {{ times_ratio('original_cost', 'accrued', 'expected') }}
        end as original_covered
    from parcels
),

-- Audited in a foreign currency, the variance is valued at the bill's rate, and the rest of the bill settles the cost.
valued as (
    select
        *,
        case
            when audit_currency is null or expected is null then null
            when event_date = parcel_day and currency = audit_currency
                then invoiced - {{ at_bills_rate('(billed - expected + accrued)') }} - covered
            else -covered
        end as realized
    from covering
),

summed as (
    select
        build,
        event_date,
        carrier_id,
        currency,
        parcel_day,
        version,
        {{ net('invoiced') }} as invoiced,
        {{ net('covered') }} as covered,
        {{ net('original_covered') }} as original_covered,
        {{ net('realized') }} as realized,
        {% for side in ('charges', 'credits') -%}
        {{ net("case when belonging = 'unnamed' and " ~ side ~ ' != 0 then invoiced end') }} as unnamed_{{ side }},
        {{ net("case when belonging = 'unnamed' then " ~ side ~ ' end') }} as original_unnamed_{{ side }},
        {% endfor -%}
        cast(sum(case when belonging = 'parcel' or not lacks_rate or invoiced != 0 then sign else 0 end) as bigint)
            as row_count,
        cast(sum(case when belonging in ('parcel', 'unnamed') and charges > 0 then sign else 0 end) as bigint)
            as charged_rows
    from valued
    group by build, event_date, carrier_id, currency, parcel_day, version
)

select * from summed
