-- One row per line of each cost file, as it was last read, with its fate. A filter on shipment_id reaches the files.
with lines as (
    {{ cost_lines(source('raw', 'costs'), source('finance', 'cost_files'), declared_cost_columns('delivered.')) }}
),

fates as (
    {{ with_cost_fates('lines', source('finance', 'cost_files'), source('finance', 'replacements')) }}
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
