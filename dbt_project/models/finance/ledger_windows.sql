-- One row per sign-off: a change in a version after it, to a date that it froze, is an adjustment in the next month,
-- until that month is signed off in turn. The ledger is the published changes joined to these rows. They depend on
-- sign-offs alone, so every version has its ledger at the moment it is published.
-- depends_on: {{ source('published', 'versions') }}
{% set no_last_version = 2 ** 31 - 1 %}

with windows as (
    select
        version as after_version,
        coalesce(lead(version) over (order by next_period), {{ no_last_version }}) as through_version,
        next_period_starts as frozen_before,
        next_period as period
    from {{ source('finance', 'freezes') }}
)

select * from windows
