-- One row per cost line that counts.
select
    invoice_id,
    carrier_id,
    shipment_id,
    event_date,
    charge_code,
    amount,
    delivery_id,
    line,
    currency,
    original_amount{{ declared_cost_columns() }}  -- noqa: LT02
from {{ ref('cost_line_fates') }}
where fate = 'current'
