-- Every row that a version added, less those that a later one removed.
-- depends_on: {{ ref('int_recount') }} {{ ref('int_member_days') }} {{ ref('dim_carrier') }}
-- depends_on: {{ ref('int_delivered_amounts') }} {{ ref('int_doubts') }}
select
    {{ shown_fact_columns('added', 'versions') }}
    {{ shown_declared_columns('added') }}  -- noqa: LT02
from {{ source('published', 'added_rows') }} as added
left join {{ source('published', 'removed_rows') }} as removed
    on added.event_date = removed.event_date and {{ same_origin('added', 'removed') }}
left join {{ publication_times() }} as versions on added.added_version = versions.version
where removed.line is null
