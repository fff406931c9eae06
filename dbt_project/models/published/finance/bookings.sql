-- `changes` since books_start, each with the period that it is booked to: its own, outside every window.
-- That is NULL until the calendar has such a period.
with changes as (
    select * from {{ ref('changes') }}
    where event_date >= {{ books_start() }}
),

own as (
    {{ periods_of('changes') }}
),

windows as (
    select
        versions.version,
        spans.period,
        spans.frozen_before
    from {{ ref('versions') }} as versions
    inner join {{ ref('ledger_windows') }} as spans
        on versions.version > spans.after_version and versions.version <= spans.through_version
)

select
    changes.*,
    case when windows.version is null then own.period else windows.period end as period,
    windows.version is not null as is_adjustment,
    case
        when changes.cause = 'carrier_change' then null
        when windows.version is not null then 'adjustment'
        else changes.cause
    end as bridge_step
from changes
left join own on changes.event_date = own.event_date
left join windows on changes.version = windows.version and changes.event_date < windows.frozen_before
