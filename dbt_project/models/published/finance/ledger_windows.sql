-- One row per sign-off: a change in a version after it, to a date that it froze, is an adjustment in the next month,
-- until that month is signed off in turn. They depend on sign-offs alone, so every version has its ledger at once.
{% set no_last_version = 2 ** 31 - 1 %}

select
    signoffs.version as after_version,
    coalesce(lead(signoffs.version) over (order by signoffs.period), {{ no_last_version }}) as through_version,
    {{ start_of('signoffs.period', 1) }} as frozen_before,
    {{ period_of(start_of('signoffs.period', 1)) }} as period
from {{ source('finance', 'signoffs') }} as signoffs
