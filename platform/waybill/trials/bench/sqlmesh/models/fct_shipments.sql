MODEL (
    name marts.fct_shipments,
    kind INCREMENTAL_BY_TIME_RANGE (time_column event_date, lookback 3, batch_size 1),
    cron '@daily',
    columns (
        shipment_id varchar,
        event_type varchar,
        event_timestamp timestamp,
        event_date date,
        carrier_id varchar,
        carrier_key bigint,
        hub_id varchar,
        revenue decimal(18, 4),
        carrier_cost decimal(18, 4)
    )
);

-- SQLMesh inserts only the rows of each batch's day.
with candidates as not materialized (
    select * from raw.events
    where event_timestamp between @start_ts and @end_ts and updated_at is null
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
