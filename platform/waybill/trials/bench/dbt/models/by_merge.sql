-- What has landed since the last run, merged by key. A void stays as a marked row, and each row keeps its rank, so
-- that an older row which arrives later can't win.
{{ config(
    materialized='incremental',
    incremental_strategy='merge',
    alias='fct_merged',
    unique_key=['shipment_id', 'event_type'],
    merge_update_condition='DBT_INTERNAL_SOURCE.ranked_at >= DBT_INTERNAL_DEST.ranked_at'
) }}

with candidates as not materialized (
    select * from {{ source('raw', 'events') }}
    where landed_at > timestamp '{{ env_var("BENCH_LAST_RUN") }}'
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
    winners.carrier_cost,
    winners.is_void,
    coalesce(winners.updated_at, winners.landed_at) as ranked_at
from winners
left join {{ source('analytics', 'dim_carrier') }} as carriers
    on
        winners.carrier_id = carriers.carrier_id
        and winners.event_timestamp >= carriers.effective_start
        and winners.event_timestamp < carriers.effective_end
