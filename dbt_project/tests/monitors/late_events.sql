-- Fails when too many of a carrier's first rows in the candidate are late: days that people have read will change.
-- A carrier that fails has a row for each late date.
{% set settings = this_run().checks.get('late_events', {}) %}

with first_rows as (
    select * from {{ ref('int_changes') }}
    where
        cause in ('new', 'late')
        and {{ is_watched('carrier_id', settings) }}
),

carriers as (
    select
        carrier_id,
        sum(case when cause = 'late' then rows_changed else 0 end) as late_rows,
        sum(rows_changed) as row_count
    from first_rows
    group by carrier_id
),

measured as (
    select
        *,
        {{ share_of('late_rows', 'row_count') }} as value
    from carriers
    where late_rows > 0
)

select
    first_rows.event_date,
    measured.carrier_id,
    measured.value,
    measured.value <= {{ settings.threshold or 0 }} as passed,
    {{ so_many_of('measured.late_rows', 'measured.row_count') }} || ' rows came late' as detail
from measured
left join first_rows
    on
        coalesce(measured.carrier_id, '') = coalesce(first_rows.carrier_id, '')
        and first_rows.cause = 'late'
        and measured.value > {{ settings.threshold or 0 }}
