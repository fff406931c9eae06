-- One row per date and carrier with published facts or cost lines: what it cost, what was billed, and the verdict.
-- depends_on: {{ source('published', 'versions') }}
{% set run = this_run() %}

with billed as (
    select * from {{ ref('billed_days') }}
),

both_sides as (
    select
        event_date,
        carrier_id,
        carrier_cost as fact_cost,
        0 as billed_cost,
        0 as overbilled_shipments
    from {{ source('published', 'member_days') }}

    union all

    select
        event_date,
        carrier_id,
        0 as fact_cost,
        billed_cost,
        overbilled_shipments
    from billed
),

days as (
    select
        event_date,
        carrier_id,
        {{ total('fact_cost') }} as fact_cost,
        {{ total('billed_cost') }} as billed_cost,
        {{ total('overbilled_shipments') }} as overbilled_shipments
    from both_sides
    group by event_date, carrier_id
),

first_bills as (
    select
        carrier_id,
        min(event_date) as event_date
    from billed
    group by carrier_id
),

-- No bill is due for a blank carrier, or for a day before the carrier's first billed one.
measured as (
    select
        days.*,
        days.billed_cost - days.fact_cost as difference,
        {{ tolerance_on('days.fact_cost', run.reconciliation) }} as tolerance,
        case
            when days.event_date >= first_bills.event_date
                then {{ add_days('days.event_date', run.reconciliation.get('billing_lag_days', 0)) }}
        end as due_date
    from days
    left join first_bills on days.carrier_id = first_bills.carrier_id
),

judged as (
    select
        *,
        case
            when due_date is not null and overbilled_shipments > tolerance then 'break'
            when abs(difference) <= tolerance then 'matched'
            when due_date is null then 'unbilled'
            when difference < 0 and due_date >= date '{{ run.today }}' then 'unbilled'
            else 'break'
        end as status
    from measured
)

select * from judged
