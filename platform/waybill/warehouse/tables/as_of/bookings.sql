-- `changes`, each with the period that it is booked to. A change outside every window is booked to its own month.
select
    changes.*,
    coalesce(windows.period, strftime(changes.event_date, '%Y-%m')) as period,
    windows.period is not null as is_adjustment
from history.changes as changes
left join (
    select
        versions.version,
        spans.period,
        spans.frozen_before
    from history.versions as versions
    inner join history.ledger_windows as spans
        on versions.version > spans.after_version and versions.version <= spans.through_version
) as windows on changes.version = windows.version and changes.event_date < windows.frozen_before
where changes.version <= $version
