select
    event_date,
    carrier_id,
    cast(sum(row_delta) as bigint) as row_count,
    sum(revenue_delta) as revenue,
    sum(cost_delta) as carrier_cost
from history.changes
where version <= $version
group by event_date, carrier_id
having sum(row_delta) != 0
