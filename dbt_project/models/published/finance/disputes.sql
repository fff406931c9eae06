-- int_disputes, as last settled, each with its day's break.
select
    disputes.carrier_id,
    disputes.shipment_id,
    disputes.event_date,
    disputes.kind,
    disputes.expected,
    disputes.billed,
    disputes.difference,
    disputes.invoice_ids,
    breaks.break_id,
    disputes.currency,
    disputes.original_expected,
    disputes.original_billed,
    disputes.original_difference
from {{ source('finance', 'disputes') }} as disputes
left join {{ source('finance', 'breaks') }} as breaks
    on {{ same_carrier_day('disputes', 'breaks') }} and breaks.kind = 'cost' and breaks.status != 'cleared'
