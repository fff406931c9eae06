-- Fails when a delivery has just replaced a group of cost lines by another amount. A corrected charge can't be told
-- from a second one under the same invoice and date, so the earlier amount may have been lost.
with lines as (
    select * from {{ ref('stg_cost_lines') }}
),

superseded as (
    select shipment_id from lines
    where not is_current
),

deliveries as (
    select
        event_date,
        carrier_id,
        reading_id,
        sum(amount) as amount,
        lag(sum(amount))
            over (partition by shipment_id, invoice_id, carrier_id, event_date order by standing) as amount_before
    from lines
    where shipment_id in (select shipment_id from superseded)
    group by shipment_id, invoice_id, carrier_id, event_date, standing, reading_id
),

replaced as (
    select
        event_date,
        carrier_id,
        {{ total('amount_before') }} as amount_before,
        {{ total('amount') }} as amount
    from deliveries
    where amount != amount_before and reading_id in (select reading_id from {{ source('finance', 'pending_readings') }})
    group by event_date, carrier_id
)

select
    event_date,
    carrier_id,
    cast(amount - amount_before as {{ type_double() }}) as value,
    false as passed,
    'cost lines of ' || {{ amount_text('amount_before') }} || ' were replaced by ' || {{ amount_text('amount') }}
    || ', as a later file has the same invoice_id, date and shipment_id' as detail
from replaced
