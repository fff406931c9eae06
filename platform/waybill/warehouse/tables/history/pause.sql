select
    pause.reason,
    coalesce(actions.done_by, runs.system_user) as paused_by,
    runs.clock as paused_at
from control.pause as pause
inner join control.runs as runs on pause.run_id = runs.run_id
inner join control.actions as actions on pause.run_id = actions.run_id and actions.action = 'pause'
