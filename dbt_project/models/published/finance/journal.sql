-- One row per line of each period's journal. An entry is rounded once and then debited and credited, so it balances.
-- Payables debits accrued_freight as it books each invoice, which leaves that account at the closing accrual.
{% set places = this_run().get('minor_unit', 2) %}

with booked as (
    select
        ledger.period,
        ledger.carrier_id,
        ledger.is_adjustment,
        case
            when not ledger.is_adjustment then ''
            when calendar.is_fiscal then ' adjustment for earlier periods'
            else ' adjustment for earlier months'
        end as remark,
        sum(ledger.revenue) as revenue,
        sum(ledger.carrier_cost) as carrier_cost
    from {{ ref('ledger') }} as ledger
    inner join {{ source('finance', 'calendar') }} as calendar on ledger.period = calendar.period
    group by ledger.period, ledger.carrier_id, ledger.is_adjustment, calendar.is_fiscal
),

rounded as (
    select
        period,
        carrier_id,
        case when is_adjustment then 2 else 1 end as place,
        'Revenue' || remark as memo,
        'unbilled_revenue' as debited,
        'revenue' as credited,
        round(revenue, {{ places }}) as amount
    from booked

    union all

    select
        period,
        carrier_id,
        case when is_adjustment then 4 else 3 end as place,
        'Freight cost' || remark as memo,
        'freight_cost' as debited,
        'accrued_freight' as credited,
        round(carrier_cost, {{ places }}) as amount
    from booked

    union all

    select
        accruals.period,
        accruals.carrier_id,
        5 + kinds.step as place,
        case kinds.step
            when 0 then 'Freight variance'
            when 1 then 'Exchange difference'
            else 'Rounding of converted amounts'
        end as memo,
        case when kinds.step = 0 then 'freight_variance' else 'exchange_difference' end as debited,
        'accrued_freight' as credited,
        case kinds.step
            when 0 then round(accruals.variance, {{ places }})
            when 1 then round(accruals.exchange, {{ places }})
            else
                round(accruals.closing, {{ places }}) - round(accruals.opening, {{ places }})
                + round(accruals.invoiced, {{ places }})
        end as amount
    from {{ ref('accruals') }} as accruals
    cross join ({{ steps(3) }}) as kinds
    where kinds.step = 0 or accruals.exchange != 0
),

-- The last entry came with all that accrued_freight must be credited, and keeps what the others leave of that.
entries as (
    select
        period,
        carrier_id,
        place,
        memo,
        debited,
        credited,
        amount - case
            when place < 7 then 0
            else sum(case when place between 3 and 6 then amount else 0 end) over (partition by period, carrier_id)
        end as amount
    from rounded
),

-- A negative amount changes sides.
lines as (
    select
        entries.period,
        row_number() over (
            partition by entries.period order by coalesce(entries.carrier_id, ''), entries.place, sides.step
        ) as line,
        case when (sides.step = 0) = (entries.amount > 0) then entries.debited else entries.credited end as account,
        cast(case when sides.step = 0 then abs(entries.amount) else 0 end as {{ type_total() }}) as debit,
        cast(case when sides.step = 1 then abs(entries.amount) else 0 end as {{ type_total() }}) as credit,
        entries.carrier_id,
        entries.memo
    from entries
    cross join ({{ steps(2) }}) as sides
    where entries.amount != 0
)

select * from lines
