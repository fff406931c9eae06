-- One row per cost line that counts.
select
    invoice_id,
    carrier_id,
    shipment_id,
    event_date,
    charge_code,
    amount,
    delivery_id,
    {% for name in this_run().columns.costs -%}
    {{ adapter.quote(name) }},
    {% endfor -%}
    line
from {{ ref('cost_line_fates') }}
where fate = 'current'
