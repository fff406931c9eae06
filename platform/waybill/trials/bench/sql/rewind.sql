-- Set-up, and never timed: takes the night back out of a reload, which is far quicker than loading the history again.
create temporary table earlier_keys as
select
    shipment_id,
    event_type
from read_parquet('night.parquet')
where event_timestamp < $day;

create or replace view raw.events as
select
    *,
    $history_clock as landed_at
from read_parquet('history/*.parquet');

delete from analytics.fct_shipments
where event_date = $day;

delete from analytics.fct_shipments as facts
using earlier_keys
where facts.shipment_id = earlier_keys.shipment_id and facts.event_type = earlier_keys.event_type;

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
semi join earlier_keys using (shipment_id, event_type)
left join analytics.dim_carrier as carriers on events.carrier_id = carriers.carrier_id;
