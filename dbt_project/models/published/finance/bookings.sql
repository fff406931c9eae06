-- `changes` since books_start, each with the period that it is booked to: its own month, outside every window.
with changes as (
    select * from {{ ref('changes') }}
    where event_date >= {{ books_start() }}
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
    coalesce(windows.period, {{ period_of('changes.event_date') }}) as period,
    windows.period is not null as is_adjustment,
    case
        when changes.cause = 'carrier_change' then null
        when windows.period is not null then 'adjustment'
        else changes.cause
    end as bridge_step
from changes
left join windows on changes.version = windows.version and changes.event_date < windows.frozen_before
