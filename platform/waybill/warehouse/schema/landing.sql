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
    run_id bigint,
    origin varchar default 'folder'  -- or url, table or link
);

create table if not exists raw.readings (
    reading_id bigint,
    delivery_id bigint,
    options varchar,  -- ReadOptions, as JSON
    rows_read bigint,
    rows_quarantined bigint,
    used_business_timezone boolean,
    run_id bigint,
    rows_filtered bigint default 0,
    reader_version bigint default 1,
    encoding varchar  -- NULL for a file that is not text, and where reader 1 read it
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

-- The folders, URLs, tables and report links that could not be read when a run last tried.
create table if not exists raw.outages (
    feed varchar,
    source varchar,
    path varchar,
    kind varchar,
    cause varchar,
    first_seen timestamp,
    run_id bigint
);

-- All that should have landed and has not. A row goes when a run finds it mended, gone or withdrawn.
create or replace view raw.unloaded as
select
    feed,
    source,
    path,
    'file' as kind,
    refusal as cause,
    landed_at as first_seen,
    delivery_id,
    run_id
from raw.deliveries
where refusal is not null and is_in_inbox and not is_withdrawn
union all by name
select * from raw.outages;

-- What a person should hear of, though nothing was refused. A source is warned of each subject once.
create table if not exists raw.warnings (
    run_id bigint,
    feed varchar,
    source varchar,
    path varchar,
    delivery_id bigint,
    subject varchar,
    message varchar
);

-- What each path held when a run last looked, so that it is not read again while its stamp stays.
create table if not exists control.inbox (
    path varchar,
    stamp varchar,  -- a file's size and times, or a download's ETag
    sha256 varchar  -- empty where no bytes were kept
);
