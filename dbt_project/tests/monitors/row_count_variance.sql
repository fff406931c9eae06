-- Fails when a touched day that has ended is far from its usual size: a file may be missing, cut short or sent twice
-- under other ids. A day is measured against the ones before it, never itself, and a day without facts counts as 0.
{% set run = this_run() %}
{% set settings = run.checks.get('row_count_variance', {}) %}

with daily as (
    select
        event_date,
        sum(row_count) as row_count
    from {{ ref('int_daily_revenue') }}
    group by event_date
),

first_day as (
    select min(event_date) as event_date from daily
),

touched as (
    select distinct changes.event_date
    from {{ ref('int_changes') }} as changes
    cross join first_day
    where
        changes.cause != 'carrier_change'
        and changes.event_date < date '{{ run.today }}'
        and changes.event_date >= {{ add_days('first_day.event_date', 7) }}
),

offsets as (
    {%- for days in ([7, 14, 21, 28] if settings.baseline == 'weekday' else [1, 2, 3, 4, 5, 6, 7]) %}
    select {{ days }} as days_before
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

earlier_days as (
    select
        touched.event_date,
        {{ add_days('touched.event_date', '-offsets.days_before') }} as earlier_date
    from touched
    cross join offsets
),

earlier_counts as (
    select
        earlier_days.event_date,
        coalesce(daily.row_count, 0) as row_count
    from earlier_days
    cross join first_day
    left join daily on earlier_days.earlier_date = daily.event_date
    where earlier_days.earlier_date >= first_day.event_date
),

baselines as (
    {{ median_by('earlier_counts', 'row_count', ['event_date']) }}
),

measured as (
    select
        baselines.event_date,
        baselines.median,
        coalesce(daily.row_count, 0) as row_count,
        abs(coalesce(daily.row_count, 0) - baselines.median) / baselines.median as value
    from baselines
    left join daily on baselines.event_date = daily.event_date
    where baselines.median > 0
)

select
    event_date,
    cast(null as {{ dbt.type_string() }}) as carrier_id,
    value,
    value <= {{ settings.threshold or 0 }} as passed,
    {{ as_text('row_count') }} || ' rows against a usual ' || {{ as_text('cast(round(median) as bigint)') }} as detail
from measured
