-- `changes`, each with the period that it is booked to. A change outside every window is booked to its own month.
select
    changes.*,
    coalesce(windows.period, strftime(changes.event_date, '%Y-%m')) as period,
    windows.period is not null as is_adjustment
from history.changes as changes
left join history.ledger_windows as windows
    on
        changes.version > windows.after_version
        and changes.version <= windows.through_version
        and changes.event_date < windows.frozen_before
where changes.version <= $version
