-- One row per cost line whose code is in `tax_codes`. It would count, but a tax is no cost.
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
where fate = 'tax'
