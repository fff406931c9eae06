-- Fails when the newest event is too old, or when a carrier that reported on seven days in a row has nothing for a
-- day that has ended and that others have reported. After a week of silence a carrier no longer counts as daily.
{% set run = this_run() %}
{% set settings = run.checks.get('freshness', {}) %}
{% set yesterday = add_days("date '" ~ run.today ~ "'", -1) %}
{% set last_dates = values_of('event_date', 'select max(event_date) as event_date from ' ~ ref('int_daily_revenue')) %}

with daily as (
    select * from {{ ref('int_daily_revenue') }}
),

last_day as (
    select max(event_date) as event_date from daily
),

-- The newest row of a published day may be one that the candidate removes. That is seen by the run after it.
newest as (
    select
        event_date,
        max(event_timestamp) as event_timestamp
    from (
        select
            event_date,
            event_timestamp
        from {{ ref('fct_shipments') }}
        where {{ on_dates(last_dates) }}
        union all
        select
            event_date,
            last_added_at as event_timestamp
        from {{ ref('int_member_changes') }}
        where {{ on_dates(last_dates) }}
    ) as times
    group by event_date
),

age as (
    select
        *,
        {{ share_of(dbt.datediff('event_timestamp', time_literal(run.now), 'second'), 3600) }} as hours_old
    from newest
),

carrier_days as (
    select
        carrier_id,
        event_date,
        max(event_date) over (partition by carrier_id) as last_date
    from daily
    where
        carrier_id is not null
        and {{ is_watched('carrier_id', settings) }}
        and carrier_id not in (select carrier_id from {{ ref('int_dim_carrier') }} where is_current and is_deleted)
),

daily_carriers as (
    select
        carrier_id,
        last_date
    from carrier_days
    where event_date > {{ add_days('last_date', -7) }}
    group by carrier_id, last_date
    having count(*) = 7
),

silences as (
    select
        daily_carriers.*,
        {{ dbt.datediff('daily_carriers.last_date', 'least(last_day.event_date, ' ~ yesterday ~ ')', 'day') }}
            as silent_days
    from daily_carriers
    cross join last_day
)

select
    event_date,
    cast(null as {{ dbt.type_string() }}) as carrier_id,
    hours_old as value,
    hours_old <= {{ settings.threshold or 0 }} as passed,
    'the newest event is from ' || substr({{ time_text('event_timestamp') }}, 1, 16) || ' UTC' as detail
from age

union all

select
    {{ add_days('last_date', 1) }} as event_date,
    carrier_id,
    cast(silent_days * 24 as {{ type_double() }}) as value,
    false as passed,
    carrier_id || ' reports daily, and has no event after ' || {{ as_text('last_date') }} as detail
from silences
where silent_days between {{ settings.silent_days or 1 }} and {{ (settings.silent_days or 1) + 6 }}
