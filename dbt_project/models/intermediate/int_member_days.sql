-- One row per date and carrier version. Each date that the candidate touched is counted again from the fact itself,
-- which is what lets the checks hold the change log against it. Other dates keep their published totals.
{% set run = this_run() %}
{% set touched_dates %}
    select event_date from {{ ref('changes') }}
    where version > {{ run.published_version }}

    union distinct

    select published.event_date
    from {{ source('published', 'member_days') }} as published
    inner join {{ source('control', 'backfills') }} as backfills
        on published.event_date between backfills.first_date and backfills.last_date
{% endset %}

with published as (
    select * from {{ source('published', 'member_days') }}
),

touched_dates as (
    {{ touched_dates }}
),

days as (
    select
        event_date,
        carrier_id,
        carrier_key,
        count(*) as row_count,
        {{ total('revenue') }} as revenue,
        {{ total('carrier_cost') }} as carrier_cost
    from {{ ref('fct_shipments') }}
    where event_date in (select event_date from touched_dates) and {{ within_dates_of(touched_dates) }}
    group by event_date, carrier_id, carrier_key

    union all

    select
        event_date,
        carrier_id,
        carrier_key,
        row_count,
        revenue,
        carrier_cost
    from published
    where event_date not in (select event_date from touched_dates)
)

select * from days
