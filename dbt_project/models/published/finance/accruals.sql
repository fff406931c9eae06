-- One row per month and carrier: the roll-forward of its accrual. A month is the difference between two positions,
-- each summed from the beginning: frozen ones as their sign-off left them, and open ones from today's reconciliation.
-- So what has changed behind a frozen month falls into the first open one, and a month opens where the last closed.
with periods as (
    select * from {{ ref('periods') }}
),

monthly as (
    select
        {{ period_of('event_date') }} as period,
        carrier_id,
        sum(fact_cost) as fact_cost,
        sum(invoiced) as invoiced,
        sum(settled) as settled
    from {{ ref('reconciliation') }}
    group by 1, carrier_id
),

parts as (
    select
        period,
        carrier_id,
        fact_cost,
        invoiced,
        settled
    from {{ source('finance', 'positions') }}

    union all

    select
        periods.period,
        monthly.carrier_id,
        monthly.fact_cost,
        monthly.invoiced,
        monthly.settled
    from periods
    inner join monthly on periods.period >= monthly.period
    where periods.status = 'open'
),

carriers as (
    select distinct carrier_id from parts
),

positions as (
    select
        periods.period,
        carriers.carrier_id,
        {{ total('parts.fact_cost') }} as fact_cost,
        {{ total('parts.invoiced') }} as invoiced,
        {{ total('parts.settled') }} as settled
    from periods
    cross join carriers
    left join parts on periods.period = parts.period and {{ same_carrier('carriers', 'parts') }}
    group by periods.period, carriers.carrier_id
),

moved as (
    select
        period,
        carrier_id,
        {% for column in ('fact_cost', 'invoiced', 'settled') -%}
        {{ column }} - coalesce(lag({{ column }}) over (partition by carrier_id order by period), 0)
            as {{ column }}_in_month,
        {% endfor -%}
        fact_cost - settled as closing
    from positions
)

select
    period,
    carrier_id,
    closing - fact_cost_in_month + settled_in_month as opening,
    fact_cost_in_month as incurred,
    invoiced_in_month as invoiced,
    invoiced_in_month - settled_in_month as variance,
    closing
from moved
where closing != 0 or fact_cost_in_month != 0 or invoiced_in_month != 0 or settled_in_month != 0
{{ stored_in_order(['period', 'carrier_id']) }}
