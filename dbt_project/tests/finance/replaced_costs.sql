-- Fails when a delivery has just replaced a group of cost lines that has no invoice by another amount. Without an
-- invoice id a corrected charge can't be told from a second one, so the earlier amount may have been lost.
with uninvoiced as (
    select
        *,
        lag(amount) over (partition by event_date, carrier_id, shipment_id order by delivery_order) as amount_before
    from {{ ref('stg_cost_lines') }}
    where invoice_id is null
),

replaced as (
    select
        event_date,
        carrier_id,
        {{ total('amount_before') }} as amount_before,
        {{ total('amount') }} as amount
    from uninvoiced
    where amount != amount_before and reading_id in ({{ pending_cost_readings() }})
    group by event_date, carrier_id
)

select
    event_date,
    carrier_id,
    cast(amount - amount_before as {{ type_double() }}) as value,
    false as passed,
    'cost lines of ' || {{ as_text('amount_before') }} || ' with no invoice_id were replaced by '
    || {{ as_text('amount') }} || '. If both are owed, withdraw both files and send them with invoice ids' as detail
from replaced
