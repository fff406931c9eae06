-- Fails when too many of a new file's rows can't be used, in any feed: they are missing from the numbers.
-- A cost file is no part of a version, so it counts as new until a later file of another feed is published.
{% set settings = this_run().checks.get('quarantine_rate', {}) %}

with new_readings as (
    select * from {{ source('raw', 'reading_states') }}
    where
        is_live
        and rows_quarantined > 0
        and (
            reading_id > (select coalesce(max(reading_id), 0) from {{ source('published', 'readings') }})
            or reading_id in (
                select reading_id from {{ ref('stg_event_readings') }}
                where pending_cause is not null
            )
        )
)

select
    cast(null as date) as event_date,
    cast(null as {{ dbt.type_string() }}) as carrier_id,
    {{ share_of('rows_quarantined', 'rows_read') }} as value,
    {{ share_of('rows_quarantined', 'rows_read') }} <= {{ settings.threshold or 0 }} as passed,
    {{ so_many_of('rows_quarantined', 'rows_read') }} || ' rows of ' || path || ' are quarantined' as detail,
    delivery_id
from new_readings
