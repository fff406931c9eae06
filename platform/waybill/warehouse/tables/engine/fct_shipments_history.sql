-- Every row that any version had. Version N is: from_version <= N and (until_version is null or N < until_version).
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
    added.restated_at,
    added.version as from_version,
    removed.version as until_version
from $added as added
left join $removed as removed
    on
        added.event_date = removed.event_date
        and added.added_version = removed.added_version
        and added.reading_id = removed.reading_id
        and added.line = removed.line
