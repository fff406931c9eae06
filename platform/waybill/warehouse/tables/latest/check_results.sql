select
    checked_at,
    check_name,
    event_date,
    carrier_id,
    passed,
    severity,
    value,
    detail,
    delivery_id,
    run_id
from control.check_results
order by build_id, event_date, carrier_id
