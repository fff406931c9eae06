-- One row per parcel of a touched shipment and date on which it has facts. A parcel is one carrier's facts of an id,
-- cut where neighbours are more than id_reuse_days apart. Its day is that of its last cost, or else of its last fact.
{{ config(materialized='ephemeral') }}
-- depends_on: {{ source('published', 'change_log') }}
{% set reuse_days = this_run().id_reuse_days %}
{% set version = finance_request().version %}
{% set columns = 'shipment_id, carrier_id, event_date, event_timestamp, carrier_cost, added_version' %}

-- Signed rows sum to the facts without a join. The present version's lie in order of date and carrier.
with signed as (
    {% if version < this_run().published_version %}
    select {{ columns }}, sign from {{ source('published', 'change_log') }}
    where version <= {{ version }}
    {% else %}
    select {{ columns }}, 1 as sign from {{ source('published', 'added_rows') }}
    union all
    select {{ columns }}, -1 as sign from {{ source('published', 'removed_rows') }}
    {% endif %}
),

facts as (
    select
        shipment_id,
        carrier_id,
        event_date,
        {% if reuse_days %}event_timestamp,{% endif %}
        case
            when sum(case when carrier_cost is not null then sign end) > 0
                then {{ total('case when sign = 1 then carrier_cost else -carrier_cost end') }}
        end as cost,
        max(added_version) as version
    from signed
    where
        {{ within_touched('event_date') }}
        and {{ of_billing_carriers() }}
        and shipment_id in (select shipment_id from {{ ref('int_touched_shipments') }})
    group by shipment_id, carrier_id, event_date{% if reuse_days %}, event_timestamp{% endif %}
    having sum(sign) > 0
),

{% if reuse_days %}
gaps as (
    select
        *,
        lag(event_timestamp) over (partition by shipment_id, carrier_id order by event_timestamp) as time_before
    from facts
),

numbered as (
    select
        *,
        count(case when event_timestamp > {{ dbt.dateadd('day', reuse_days, 'time_before') }} then 1 end)
            over (partition by shipment_id, carrier_id order by event_timestamp) as parcel_number
    from gaps
),
{% else %}
numbered as (
    select
        *,
        0 as parcel_number
    from facts
),
{% endif %}

costs as (
    select
        shipment_id,
        carrier_id,
        event_date,
        cost,
        version,
        coalesce(
            max(case when cost is not null then event_date end)
                over (partition by shipment_id, carrier_id, parcel_number),
            max(event_date) over (partition by shipment_id, carrier_id, parcel_number)
        ) as parcel_day
    from numbered
)

select * from costs
