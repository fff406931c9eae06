-- One row per period, carrier and foreign currency: what is accrued in it at the period's end, and what that is worth.
-- A frozen period keeps the rate of its sign-off, so a later or corrected one falls into the first open period.
with sums as (
    select
        periods.period,
        periods.end_date,
        movements.carrier_id,
        movements.currency,
        {{ total('movements.original_amount') }} as original_closing,
        {{ total('movements.amount') }} as booked,
        {{ total('movements.realized') }} as realized
    from {{ ref('periods') }} as periods
    inner join {{ source('finance', 'foreign_accruals') }} as movements on periods.end_date >= movements.event_date
    where periods.status = 'open'
    group by periods.period, periods.end_date, movements.carrier_id, movements.currency
),

rates as (
    select
        currency,
        rate,
        per,
        rate_date,
        day,
        lead(day) over (partition by currency order by day) as next_day
    from {{ ref('exchange_rates_by_day') }}
),

revalued as (
    select
        sums.period,
        sums.carrier_id,
        sums.currency,
        sums.original_closing,
        sums.booked,
        rates.rate,
        rates.per,
        rates.rate_date,
        coalesce({{ in_home_currency('sums.original_closing', 'rates') }}, sums.booked) as closing,
        sums.realized
    from sums
    left join rates
        on
            sums.currency = rates.currency
            and sums.end_date >= rates.day
            and sums.end_date < coalesce(rates.next_day, date '9999-12-31')
    where sums.original_closing != 0 or sums.booked != 0 or sums.realized != 0
)

select * from revalued
union all
select * from {{ source('finance', 'revaluations') }}
