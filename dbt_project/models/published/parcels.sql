-- One row per parcel. Each parcel's first time is found apart from its other facts, so that a filter on that time, on
-- the id or on the carrier narrows what is read. With windows alone, a week's parcels would sort all history.
-- depends_on: {{ ref('invoice_lines') }} {{ source('finance', 'renamed_shipments') }}
{% set run = this_run() %}

-- A parcel starts with the first fact of some day. With the day in UTC too, none is longer than the least gap.
with firsts as (
    select
        shipment_id,
        carrier_id,
        min(event_timestamp) as first_event_at,
        event_date as first_event_date
    from {{ ref('fct_shipments') }}
    group by shipment_id, carrier_id, event_date, cast(event_timestamp as date)
),

-- Each fact meets itself. An inner join with a bound on the date lets the engine pass over older files.
starts as (
    select
        firsts.shipment_id,
        firsts.carrier_id,
        firsts.first_event_at,
        firsts.first_event_date
    from {{ ref('fct_shipments') }} as earlier
    inner join firsts
        on
            earlier.shipment_id = firsts.shipment_id
            and {{ same_carrier('earlier', 'firsts') }}
            {% if run.id_reuse_days %}
            and earlier.event_date >= {{ add_days('firsts.first_event_date', -run.id_reuse_days - 1) }}
            {% endif %}
            and earlier.event_timestamp <= firsts.first_event_at
    group by firsts.shipment_id, firsts.carrier_id, firsts.first_event_at, firsts.first_event_date
    having
        min(case
            when {{ is_one_parcel('earlier.event_timestamp', 'firsts.first_event_at', run) }}
                then earlier.event_timestamp
        end) = firsts.first_event_at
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
            and facts.event_date >= starts.first_event_date
            and facts.event_timestamp >= starts.first_event_at
),

found as (
    {{ parcels_of('onwards', is_from_starts=true) }}
)

select * from found
