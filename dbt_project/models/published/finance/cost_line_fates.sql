-- One row per line of each cost file, as it was last read, with its fate. A filter on shipment_id reaches the files.
with fates as (
    {{ with_cost_fates(source('raw', 'costs'), source('raw', 'reading_states')) }}
)

select
    invoice_id,
    carrier_id,
    shipment_id,
    event_date,
    charge_code,
    amount,
    currency,
    delivery_id,
    reading_id,
    path,
    line,
    fate,
    reason{{ declared_cost_columns() }}  -- noqa: LT02
from fates
