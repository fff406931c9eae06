-- One row per date, carrier and invoice behind `reconciliation.invoiced`, and one for each parcel that it credits.
-- It is worked out when it is read.
with {{ matching_steps() }},

booked as (
    select
        case when belonging = 'parcel' then parcel_day else line_date end as event_date,
        carrier_id,
        invoice_id,
        case when not is_charge then shipment_id end as shipment_id,
        not is_charge as is_credit,
        amount
    from assigned

    union all

    select
        event_date,
        carrier_id,
        invoice_id,
        shipment_id,
        not is_charge as is_credit,
        amount
    from bills
    where shipment_id is null
)

select
    event_date,
    carrier_id,
    invoice_id,
    {{ total('amount') }} as amount,
    is_credit,
    shipment_id
from booked
where event_date >= {{ books_start() }} and amount != 0
group by event_date, carrier_id, invoice_id, is_credit, shipment_id
