select
    actions.action_id,
    actions.action,
    actions.subject,
    coalesce(actions.done_by, runs.system_user) as done_by,
    actions.reason,
    runs.clock as done_at,
    runs.started_at as recorded_at,
    runs.system_user
from {{ source('control', 'actions') }} as actions
inner join {{ source('control', 'runs') }} as runs on actions.run_id = runs.run_id
{{ stored_in_order(['actions.action_id']) }}
