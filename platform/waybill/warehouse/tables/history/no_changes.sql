-- The columns of the change log, for the views to read while it has no file.
select
    shipment_id,
    event_type,
    event_timestamp,
    cast(null as date) as event_date,
    carrier_id,
    cast(null as bigint) as carrier_key,
    hub_id,
    revenue,
    carrier_cost,
    cast(null as timestamp) as restated_at,
    cast(null as integer) as version,
    cast(null as integer) as sign,
    cast(null as varchar) as cause,
    cast(null as bigint) as delivery_id,
    reading_id,
    line,
    cast(null as integer) as added_version
from raw.events
where false
