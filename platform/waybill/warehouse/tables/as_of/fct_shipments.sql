-- Every row that a version added, less those that a later one removed. A row is known by where it came from.
select
    added.shipment_id,
    added.event_type,
    added.event_timestamp,
    added.event_date,
    added.carrier_id,
    added.carrier_key,
    added.hub_id,
    added.revenue,
    added.carrier_cost,
    added.restated_at
from $added as added
anti join $removed as removed
    on
        added.event_date = removed.event_date
        and added.added_version = removed.added_version
        and added.reading_id = removed.reading_id
        and added.line = removed.line
