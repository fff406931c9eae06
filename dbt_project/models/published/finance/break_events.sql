-- One row per opening, reopening, resolution, release and clearing of a break.
select
    events.event_id,
    events.break_id,
    breaks.kind,
    breaks.event_date,
    breaks.carrier_id,
    events.event,
    events.happened_at,
    events.amount,
    events.done_by,
    events.reason
from {{ source('finance', 'break_events') }} as events
inner join {{ source('finance', 'breaks') }} as breaks on events.break_id = breaks.break_id
{{ stored_in_order(['events.event_id']) }}
