-- Fails when too many of a new file's rows were delivered before. They don't count twice, but the sender may have
-- exported the wrong day. A file that fails has a row for each date and carrier with duplicates.
{% set settings = this_run().checks.get('duplicate_rate', {}) %}

with duplicates as (
    select
        reading_id,
        event_date,
        carrier_id,
        sum(row_count) as duplicate_rows
    from {{ ref('int_repeated_rows') }}
    group by reading_id, event_date, carrier_id
),

totals as (
    select
        reading_id,
        sum(duplicate_rows) as duplicate_rows
    from duplicates
    group by reading_id
),

measured as (
    select
        totals.reading_id,
        readings.delivery_id,
        {{ share_of('totals.duplicate_rows', 'readings.rows_usable') }} as value,
        {{ so_many_of('totals.duplicate_rows', 'readings.rows_usable') }} || ' rows of ' || readings.path
        || ' were delivered before' as detail
    from totals
    inner join {{ ref('stg_event_readings') }} as readings on totals.reading_id = readings.reading_id
    -- A landing table's row may return to what it was.
    where readings.origin != 'table'
)

select
    duplicates.event_date,
    duplicates.carrier_id,
    measured.value,
    measured.value <= {{ settings.threshold or 0 }} as passed,
    measured.detail,
    measured.delivery_id
from measured
left join duplicates on measured.reading_id = duplicates.reading_id and measured.value > {{ settings.threshold or 0 }}
