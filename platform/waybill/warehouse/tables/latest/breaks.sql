select
    break_id,
    kind,
    event_date,
    carrier_id,
    difference,
    owner,
    opened_at,
    status,
    date_sub('day', opened_at, coalesce(settled_at, (select max(runs.clock) from control.runs as runs))) as age_days,
    overbilled_shipments,
    settled_at,
    resolved_by,
    reason
from finance.breaks
order by break_id
