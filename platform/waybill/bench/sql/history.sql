-- Set-up, and never timed: the facts as they stood before the night. The history repeats no key.
insert into analytics.fct_shipments
select
    events.shipment_id,
    events.event_type,
    events.event_timestamp,
    cast(events.event_timestamp as date) as event_date,
    events.carrier_id,
    carriers.carrier_key,
    events.hub_id,
    events.revenue,
    events.carrier_cost
from raw.events as events
left join analytics.dim_carrier as carriers on events.carrier_id = carriers.carrier_id
where events.event_timestamp >= $day and events.event_timestamp < $next_day;
