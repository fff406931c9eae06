-- int_reconciliation, as last settled.
select
    event_date,
    carrier_id,
    fact_cost,
    billed_cost,
    difference,
    status,
    tolerance,
    overbilled_shipments,
    due_date,
    overbilled_day,
    overdue,
    accrued,
    released,
    invoiced,
    settled
from {{ source('finance', 'reconciliation') }}
{{ stored_in_order(['event_date', 'carrier_id']) }}
