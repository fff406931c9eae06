select
    period,
    event_date,
    carrier_id,
    is_adjustment,
    sum(revenue_delta) as revenue,
    sum(cost_delta) as carrier_cost
from bookings
group by period, event_date, carrier_id, is_adjustment
having sum(revenue_delta) != 0 or sum(cost_delta) != 0
