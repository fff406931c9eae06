select
    shipment_id,
    event_type,
    event_timestamp,
    event_date,
    carrier_id,
    carrier_key,
    hub_id,
    revenue,
    carrier_cost,
    restated_at,
    version,
    sign,
    cause,
    delivery_id
from (
    select * from $added
    union all by name
    select * from $removed
) as signed
