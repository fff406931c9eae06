-- One row per shipment that must be matched again: a line of it has begun or ceased to count, or it has lines and a
-- fact of it has changed. The lines that name no shipment go together under the id ''.
-- depends_on: {{ source('published', 'versions') }} {{ source('finance', 'pending_readings') }}
-- depends_on: {{ source('published', 'change_log') }} {{ source('published', 'changes') }}
{% set kept = kept_parcels() %}
{% set pending = 'select * from ' ~ source('finance', 'pending_readings') %}
{% set is_new = 'version > ' ~ finance_request().reconciled_version %}

-- A line belongs to its parcel whatever date it carries, so the parcel's facts may lie anywhere.
with arrivals as (
    select
        coalesce(shipment_id, '') as shipment_id,
        reading_id as first_reading_id,
        case when shipment_id is not null then date '1900-01-01' end as first_date,
        case when shipment_id is not null then date '9999-12-31' end as last_date
    from {{ source('raw', 'costs') }}
    where
        reason is null
    {% if kept %}
        and reading_id in ({{ values_of('reading_id', pending) | join(', ') or 0 }})

    union all

    -- The changes are on the right, which is the side that Trino holds in memory.
    select
        changed.shipment_id,
        null as first_reading_id,
        changed.event_date as first_date,
        changed.event_date as last_date
    from {{ kept }} as billed
    inner join (
        select shipment_id, event_date from {{ source('published', 'change_log') }}
        where
            {{ is_new }}
            and {{ within_dates_of('select * from ' ~ source('published', 'changes') ~ ' where ' ~ is_new) }}
    ) as changed on billed.shipment_id = changed.shipment_id
    {% endif %}
),

-- Where only facts have changed, the rest lie on the dates that the shipment had when it was last matched.
places as (
    select * from arrivals
    {% if kept %}

    union all

    select
        shipment_id,
        first_reading_id,
        first_date,
        last_date
    from {{ kept }}
    where shipment_id in (select shipment_id from arrivals)
    {% endif %}
),

touched as (
    select
        shipment_id,
        min(first_reading_id) as first_reading_id,
        min(first_date) as first_date,
        max(last_date) as last_date
    from places
    group by shipment_id
)

select * from touched
