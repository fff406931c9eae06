-- What was delivered, and how it was read. The rows themselves are in raw.events, raw.carriers and raw.costs.

create table if not exists raw.deliveries (
    delivery_id bigint,
    feed varchar,
    source varchar,
    path varchar,
    sha256 varchar,  -- NULL for a refused file that could not be copied
    size_bytes bigint,
    landed_at timestamp,  -- for a refused file, when it was first seen
    refusal varchar,  -- NULL once it has loaded
    is_in_inbox boolean,  -- kept up for refused files only
    is_withdrawn boolean,
    run_id bigint
);

create table if not exists raw.readings (
    reading_id bigint,
    delivery_id bigint,
    options varchar,  -- ReadOptions, as JSON
    rows_read bigint,
    rows_quarantined bigint,
    used_business_timezone boolean,
    run_id bigint,
    rows_filtered bigint default 0
);

-- A delivery's last reading is the one that counts, and its first one gives its place in the order.
create or replace view raw.reading_states as
select
    readings.reading_id,
    readings.delivery_id,
    deliveries.feed,
    deliveries.source,
    deliveries.path,
    deliveries.landed_at,
    deliveries.is_withdrawn,
    readings.rows_read,
    readings.rows_quarantined,
    readings.rows_filtered,
    readings.rows_read - readings.rows_quarantined - readings.rows_filtered as rows_usable,
    coalesce(cast(readings.options ->> '$.source.priority' as integer), 0) as priority,
    coalesce(cast(readings.options ->> '$.source.newest_first' as boolean), false) as newest_first,
    cast(readings.options ->> '$.source.ignore_resent_rows' as boolean) as ignore_resent_rows,
    min(readings.reading_id) over same_delivery as delivery_order,
    readings.reading_id = max(readings.reading_id) over same_delivery as is_latest,
    readings.reading_id = max(readings.reading_id) over same_delivery and not deliveries.is_withdrawn as is_live
from raw.readings as readings
inner join raw.deliveries as deliveries on readings.delivery_id = deliveries.delivery_id
window same_delivery as (partition by readings.delivery_id);

-- The hash of each file in the inbox, so that one that has not changed is not read again.
create table if not exists control.inbox (path varchar, stamp varchar, sha256 varchar);
