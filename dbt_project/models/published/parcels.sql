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
        {% if has_pieces() %}facts.lead_shipment_id,{% endif %}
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
        -- A time is 26 characters, and a stage one.
        max({{ time_text('event_timestamp') }} || {{ stage_of('event_type') }} || event_type) as last_event,
        {{ 'coalesce(max(lead_shipment_id), shipment_id) as lead_id,' if has_pieces() }}
        max(event_timestamp) as last_event_at,
        max(event_date) as last_event_date,
        max(case when {{ is_one_of('event_type', delivery_events()) }} then event_timestamp end) as delivered_at,
        cast(sum(revenue) as {{ type_total() }}) as revenue,
        cast(sum(carrier_cost) as {{ type_total() }}) as carrier_cost
    from numbered
    where parcel_number = 0
    group by {{ parcel }}
),

-- Pieces have one bill, on any piece's day. The lead bears it, or the first piece where the lead has no facts.
{% set reach = [run.id_reuse_days - 2, 0] | max if run.id_reuse_days and has_pieces() else 0 %}
with_bills as (
    select
        summed.*,
        {% if has_pieces() %}
        bills.billed * case
            when row_number() over (
                partition by summed.lead_id, summed.carrier_id, bills.event_date
                order by summed.shipment_id != summed.lead_id, summed.shipment_id, summed.first_event_at
            ) = 1 then 1
            else 0
        end as billed
        {% else %}
        bills.billed
        {% endif %}
    from summed
    left join {{ ref('parcel_audit') }} as bills
        on
            summed.{{ 'lead_id' if has_pieces() else 'shipment_id' }} = bills.shipment_id
            and {{ same_carrier('summed', 'bills') }}
            and bills.has_parcel
            {% if run.id_reuse_days %}
            and bills.event_date >= {{ add_days('summed.first_event_date', -reach) }}
            and bills.event_date <= {{ add_days('summed.last_event_date', reach) }}
            {% endif %}
)

select
    carrier_id,
    shipment_id,
    substr(last_event, 28) as status,
    first_event_at,
    delivered_at,
    {{ share_of(dbt.datediff('first_event_at', 'delivered_at', 'second'), 3600) }} as transit_hours,
    revenue,
    carrier_cost,
    cast(billed as {{ type_total() }}) as billed,
    cast(revenue - coalesce(billed, carrier_cost) as {{ type_total() }}) as margin,
    first_event_date,
    last_event_at
from with_bills
