-- One day, rebuilt from raw. The lookback and the reload differ only in the days that they do this for.
set preserve_insertion_order = false;

delete from analytics.fct_shipments
where event_date = $day;

insert into analytics.fct_shipments
with candidates as not materialized (
    select * from raw.events
    where event_timestamp >= $day and event_timestamp < $next_day and updated_at is null
    union all
    -- Corrections of every date, since one may have moved a row away from this day.
    select * from raw.events
    where updated_at is not null
),

-- Ranking only the keys that repeat takes less than half the time of ranking all.
repeated_keys as (
    select
        shipment_id,
        event_type
    from candidates
    group by shipment_id, event_type
    having count(*) > 1
),

winners as (
    select candidates.* from candidates
    anti join repeated_keys using (shipment_id, event_type)
    union all
    select candidates.* from candidates
    semi join repeated_keys using (shipment_id, event_type)
    qualify row_number() over (
        partition by shipment_id, event_type order by coalesce(candidates.updated_at, candidates.landed_at) desc
    ) = 1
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
where
    winners.is_void is not true
    and winners.event_timestamp >= $day
    and winners.event_timestamp < $next_day;
