-- One row per shipment that must be matched again: a line of it has begun or ceased to count, or it has lines and a
-- fact of it has changed. The lines that name no shipment go together under the id ''.
-- depends_on: {{ source('published', 'versions') }} {{ source('finance', 'pending_readings') }}
-- depends_on: {{ published_shipment_changes() }}
{% set kept = kept_parcels() %}

with arrivals as (
    select
        coalesce(shipment_id, '') as shipment_id,
        reading_id as first_reading_id,
        cast(null as date) as first_date,
        cast(null as date) as last_date
    from {{ source('raw', 'costs') }}
    where
        reason is null
    {% if kept %}
        and reading_id in (select reading_id from {{ source('finance', 'pending_readings') }})

    union all

    select
        shipment_id,
        null as first_reading_id,
        event_date as first_date,
        event_date as last_date
    from {{ published_shipment_changes() }}
    where version > {{ finance_request().reconciled_version }} and shipment_id in (select shipment_id from {{ kept }})
    {% endif %}
),

with_what_is_known as (
    select
        *,
        shipment_id = '' as is_known
    from arrivals
    {% if kept %}

    union all

    select
        shipment_id,
        first_reading_id,
        first_date,
        last_date,
        true as is_known
    from {{ kept }}
    where shipment_id in (select shipment_id from arrivals)
    {% endif %}
),

-- The facts of a shipment that was matched before lie on the dates that it had, or that have changed. A new one's
-- may lie anywhere, since a line belongs to its parcel whatever date it carries.
touched as (
    select
        shipment_id,
        min(first_reading_id) as first_reading_id,
        case when max(is_known) then min(first_date) else date '1900-01-01' end as first_date,
        case when max(is_known) then max(last_date) else date '9999-12-31' end as last_date
    from with_what_is_known
    group by shipment_id
)

select * from touched
