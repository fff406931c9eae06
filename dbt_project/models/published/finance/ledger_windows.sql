-- One row per sign-off: a change in a version after it, to a date that it froze, is an adjustment in the next period,
-- until that period is signed off in turn. They depend on sign-offs alone, so every version has its ledger at once.
{% set no_last_version = 2 ** 31 - 1 %}

with windows as (
    select
        version as after_version,
        coalesce(lead(version) over (order by end_date), {{ no_last_version }}) as through_version,
        {{ add_days('end_date', 1) }} as frozen_before
    from {{ source('finance', 'signoffs') }}
)

select
    windows.after_version,
    windows.through_version,
    windows.frozen_before,
    calendar.period
from windows
left join {{ source('finance', 'calendar') }} as calendar on windows.frozen_before = calendar.start_date
