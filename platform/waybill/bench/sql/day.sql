-- One day, rebuilt from raw. The lookback and the reload differ only in the days that they do this for.
delete from analytics.fct_shipments
where event_date = $day;

insert into analytics.fct_shipments
with candidates as (
    select * from raw.events
    where event_timestamp >= $day and event_timestamp < $next_day and updated_at is null
    union all
    -- Corrections of every date, since one may have moved a row away from this day.
    select * from raw.events
    where updated_at is not null
),

winners as (
    select * from candidates
    qualify row_number() over (partition by shipment_id, event_type order by coalesce(updated_at, landed_at) desc) = 1
)

select
    winners.shipment_id,
    winners.event_type,
    winners.event_timestamp,
    cast(winners.event_timestamp as date) as event_date,
    winners.carrier_id,
    carriers.carrier_key,
    winners.hub_id,
    winners.revenue,
    winners.carrier_cost
from winners
left join analytics.dim_carrier as carriers
    on
        winners.carrier_id = carriers.carrier_id
        and winners.event_timestamp >= carriers.effective_start
        and winners.event_timestamp < carriers.effective_end
where winners.is_void is not true
    and winners.event_timestamp >= $day
    and winners.event_timestamp < $next_day;
