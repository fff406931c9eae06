-- One row per period and carrier: the roll-forward of its accrual. A period is the difference between two positions,
-- each summed from the beginning: frozen ones as their sign-off left them, and open ones from today's reconciliation.
-- So what has changed behind a frozen period falls into the first open one, and a period opens where the last closed.
with periods as (
    select * from {{ ref('periods') }}
),

days as (
    select * from {{ ref('reconciliation') }}
),

frozen as (
    select * from {{ source('finance', 'positions') }}
),

parts as (
    select
        period,
        carrier_id,
        fact_cost,
        invoiced,
        settled,
        0 as exchange
    from frozen

    union all

    select
        periods.period,
        days.carrier_id,
        days.fact_cost,
        days.invoiced,
        days.settled,
        0 as exchange
    from periods
    inner join days on periods.end_date >= days.event_date
    where periods.status = 'open'

    union all

    select
        period,
        carrier_id,
        0 as fact_cost,
        0 as invoiced,
        0 as settled,
        realized + closing - booked as exchange
    from {{ ref('accruals_by_currency') }}
),

carriers as (
    select carrier_id from frozen
    union distinct
    select carrier_id from days
),

positions as (
    select
        periods.period,
        periods.end_date,
        carriers.carrier_id,
        {{ total('parts.fact_cost') }} as fact_cost,
        {{ total('parts.invoiced') }} as invoiced,
        {{ total('parts.settled') }} as settled,
        {{ total('parts.exchange') }} as exchange
    from periods
    cross join carriers
    left join parts on periods.period = parts.period and {{ same_carrier('carriers', 'parts') }}
    group by periods.period, periods.end_date, carriers.carrier_id
),

moved as (
    select
        period,
        end_date,
        carrier_id,
        {% for column in ('fact_cost', 'invoiced', 'settled', 'exchange') -%}
        {{ column }} - coalesce(lag({{ column }}) over (partition by carrier_id order by end_date), 0)
            as {{ column }}_in_period,
        {% endfor -%}
        fact_cost - settled + exchange as closing
    from positions
)

select
    period,
    carrier_id,
    closing - fact_cost_in_period + settled_in_period - exchange_in_period as opening,
    fact_cost_in_period as incurred,
    invoiced_in_period as invoiced,
    invoiced_in_period - settled_in_period as variance,
    closing,
    exchange_in_period as exchange
from moved
where
    closing != 0 or fact_cost_in_period != 0 or invoiced_in_period != 0 or settled_in_period != 0
    or exchange_in_period != 0
{{ stored_in_order(['end_date', 'carrier_id']) }}
