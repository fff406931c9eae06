{% set events, readings = source('raw', 'events'), source('raw', 'reading_states') %}

with delivered as (
    {{ delivered_rows(events, readings) }}
),

ranked as (
    {{ ranked_rows('delivered') }}
)

select
    events.shipment_id,
    events.event_type,
    events.event_timestamp,
    {{ carrier_of('events.carrier_id') }} as carrier_id,
    events.hub_id,
    events.revenue,
    events.carrier_cost,
    events.currency,
    events.updated_at,
    events.is_void,
    {%- for name in this_run().columns.events %}
    events.{{ adapter.quote(name) }},
    {%- endfor %}
    readings.delivery_id,
    readings.path,
    events.line,
    readings.landed_at,
    case
        when events.reason = 'filtered' then 'filtered'
        when events.reason is not null then 'quarantined'
        when not readings.is_live and not readings.is_withdrawn and readings.is_replaced then 'superseded'
        when not readings.is_live and not readings.is_withdrawn and readings.is_waiting then 'waiting'
        when not readings.is_live then 'withdrawn'
        when ranked.place > 1 then 'superseded'
        when events.is_void then 'void'
        else 'current'
    end as fate,
    nullif(events.reason, 'filtered') as reason
from {{ events }} as events
inner join {{ readings }} as readings on events.reading_id = readings.reading_id
left join ranked
    on events.shipment_id = ranked.shipment_id and events.reading_id = ranked.reading_id and events.line = ranked.line
where readings.is_latest
