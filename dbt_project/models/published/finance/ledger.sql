-- One row per period, date and carrier that has an amount.
select
    period,
    event_date,
    carrier_id,
    is_adjustment,
    {{ total('revenue_delta') }} as revenue,
    {{ total('cost_delta') }} as carrier_cost
from {{ ref('bookings') }}
where period is not null
group by period, event_date, carrier_id, is_adjustment
having sum(revenue_delta) != 0 or sum(cost_delta) != 0
