select
    waivers.check_name,
    waivers.event_date,
    waivers.carrier_id,
    waivers.delivery_id,
    waivers.value,
    waivers.detail,
    actions.action_id,
    actions.done_by as accepted_by,
    actions.reason,
    runs.clock as accepted_at
from {{ source('control', 'waivers') }} as waivers
inner join {{ source('control', 'actions') }} as actions on waivers.run_id = actions.run_id
inner join {{ source('control', 'runs') }} as runs on waivers.run_id = runs.run_id
where actions.action = 'accept'
{{ stored_in_order(['actions.action_id', 'waivers.check_name', 'waivers.event_date', 'waivers.carrier_id']) }}
