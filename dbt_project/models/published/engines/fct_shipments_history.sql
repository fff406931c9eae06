-- Every row that any version had. Version N is: from_version <= N and (until_version is null or N < until_version).
-- The home has no need of it, since it can open any version.
{{ config(enabled=target.type != 'duckdb') }}

select
    {{ shown_fact_columns('added', 'versions') }},
    added.version as from_version,
    removed.version as until_version
    {{ shown_declared_columns('added') }}
from {{ source('published', 'added_rows') }} as added
left join {{ source('published', 'removed_rows') }} as removed
    on added.event_date = removed.event_date and {{ same_origin('added', 'removed') }}
left join {{ publication_times() }} as versions on added.added_version = versions.version
