-- One row per parcel. Each parcel's first time is found apart from its other facts, so that a filter on that time, on
-- the id or on the carrier narrows what is sorted. With windows alone, a week's parcels would sort all history.
{% set run = this_run() %}
{% set parcel = 'shipment_id, carrier_id, first_event_at, first_event_date' %}

with starts as (
    select distinct
        facts.shipment_id,
        facts.carrier_id,
        facts.event_timestamp as first_event_at,
        facts.event_date as first_event_date
    from {{ ref('fct_shipments') }} as facts
    left join {{ ref('fct_shipments') }} as earlier
        on
            facts.shipment_id = earlier.shipment_id
            and {{ same_carrier('facts', 'earlier') }}
            and facts.event_timestamp > earlier.event_timestamp
            and {{ is_one_parcel('earlier.event_timestamp', 'facts.event_timestamp', run) }}
    where earlier.shipment_id is null
),

onwards as (
    select
        starts.shipment_id,
        starts.carrier_id,
        starts.first_event_at,
        starts.first_event_date,
        facts.event_type,
        facts.event_timestamp,
        facts.event_date,
        facts.revenue,
        facts.carrier_cost
    from {{ ref('fct_shipments') }} as facts
    inner join starts
        on
            facts.shipment_id = starts.shipment_id
            and {{ same_carrier('facts', 'starts') }}
            and facts.event_timestamp >= starts.first_event_at
),

numbered as (
    {{ cut_into_parcels('onwards', [parcel]) }}
),

summed as (
    select
        {{ parcel }},
        max({{ time_text('event_timestamp') }} || {{ stage_of('event_type') }} || event_type) as last_event,
        max(event_timestamp) as last_event_at,
        max(event_date) as last_event_date,
        max(case when {{ is_one_of('event_type', delivery_events()) }} then event_timestamp end) as delivered_at,
        cast(sum(revenue) as {{ type_total() }}) as revenue,
        cast(sum(carrier_cost) as {{ type_total() }}) as carrier_cost
    from numbered
    where parcel_number = 0
    group by {{ parcel }}
)

select
    summed.carrier_id,
    summed.shipment_id,
    substr(summed.last_event, 28) as status,
    summed.first_event_at,
    summed.delivered_at,
    {{ share_of(dbt.datediff('summed.first_event_at', 'summed.delivered_at', 'second'), 3600) }} as transit_hours,
    summed.revenue,
    summed.carrier_cost,
    bills.billed,
    cast(summed.revenue - coalesce(bills.billed, summed.carrier_cost) as {{ type_total() }}) as margin,
    summed.first_event_date,
    summed.last_event_at
from summed
left join {{ ref('parcel_audit') }} as bills
    on
        summed.shipment_id = bills.shipment_id
        and {{ same_carrier('summed', 'bills') }}
        and bills.has_parcel
        and bills.event_date between summed.first_event_date and summed.last_event_date
