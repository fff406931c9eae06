-- depends_on: {{ ref('int_daily_revenue') }}
select
    event_date,
    carrier_id,
    cast(sum(row_delta) as bigint) as row_count,
    sum(revenue_delta) as revenue,
    sum(cost_delta) as carrier_cost
from {{ ref('changes') }}
group by event_date, carrier_id
having sum(row_delta) != 0
