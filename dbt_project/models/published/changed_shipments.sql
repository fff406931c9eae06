-- While a version is being built, it is the newest to the home's own models and tests.
select
    {{ shown_fact_columns('added', 'versions') }},
    added.cause
    {{ shown_declared_columns('added') }}  -- noqa: LT02
from {{ source('published', 'last_added_rows') }} as added
left join {{ publication_times() }} as versions on added.added_version = versions.version
