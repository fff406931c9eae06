-- One row per key whose fact row may differ from the published one. A night, a backfill, a withdrawal and a back-dated
-- carrier differ only here. Keys stand as their hash, which is quick to look up in all history; two keys that share
-- one are both recomputed, and told apart by their text from then on.
{% set run = this_run() %}
{#- Not a CTE: DuckDB would copy all history into memory for one that is read several times. #}
{% set events = source('raw', 'events') %}

with readings as (
    select * from {{ ref('stg_event_readings') }}
),

published_ranges as (
    select * from {{ source('published', 'dim_carrier') }}
    where version = {{ run.published_version }}
),

-- The stretches of time in which a carrier's events now belong to another version.
moved_ranges as (
    select
        published.carrier_id,
        greatest(published.effective_start, coalesce(ranges.effective_start, {{ start_of_time() }})) as effective_start,
        least(published.effective_end, coalesce(ranges.effective_end, {{ end_of_time() }})) as effective_end
    from published_ranges as published
    left join {{ ref('int_carrier_ranges') }} as ranges
        on
            published.carrier_id = ranges.carrier_id
            and published.effective_start < ranges.effective_end
            and published.effective_end > ranges.effective_start
    where published.effective_start != coalesce(ranges.effective_start, {{ start_of_time() }})
),

touched as (
    select key_hash from {{ events }}
    where
        reason is null
        {%- if not run.restate_all %}
        and reading_id in (select reading_id from readings where pending_cause is not null)
        {%- endif %}

    union all

    select events.key_hash
    from {{ events }} as events
    inner join {{ source('control', 'backfills') }} as backfills
        on events.event_timestamp >= backfills.starts_at and events.event_timestamp < backfills.ends_at
    where events.reason is null

    union all

    select events.key_hash
    from {{ events }} as events
    inner join moved_ranges on {{ in_carrier_range('events', 'moved_ranges') }}
    where events.reason is null
),

looked_up as (
    select
        key_hash,
        count(*) > 1 as is_contested,
        min(reading_id) as first_reading_id
    from {{ events }}
    where reason is null and key_hash in (select key_hash from touched)
    group by key_hash
)

select * from looked_up
