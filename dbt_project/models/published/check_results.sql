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
from {{ source('control', 'check_results') }}
{{ stored_in_order(['build_id', 'event_date', 'carrier_id']) }}
