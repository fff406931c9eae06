-- What was delivered, and how it was read. The rows themselves are in a view for each feed, such as raw.events.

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
    origin varchar default 'folder',  -- or url, table or link
    modified_at timestamp,  -- as its origin showed it
    replaced_by bigint,  -- the whole file, where this one was cut short
    asks_nothing boolean default false  -- it was published before there were questions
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
    encoding varchar,  -- NULL for a file that is not text, and where reader 1 read it
    doubts varchar,  -- the reader's, as JSON
    has_last_line_end boolean,
    is_waiting boolean default false
);

-- A delivery's last reading that does not wait is the one that counts. Its first one gives its place in the order,
-- except that under file_order = "modified" a source's files of one run share out their places by that time.
create or replace view raw.reading_states as
with arrivals as (
    select
        readings.delivery_id,
        any_value(deliveries.source) as source,
        min(readings.run_id) as landed_in,
        min(readings.reading_id) as first_reading_id,
        max(readings.reading_id) as last_reading_id,
        max(readings.reading_id) filter (where not readings.is_waiting) as counted_reading_id,
        arg_max_null(
            case when (readings.options ->> '$.source.file_order') = 'modified' then deliveries.modified_at end,
            readings.reading_id
        ) as ordered_at
    from raw.readings as readings
    inner join raw.deliveries as deliveries on readings.delivery_id = deliveries.delivery_id
    group by readings.delivery_id
),

turns as (
    select
        *,
        row_number() over (order by landed_in, source, first_reading_id) as turn_by_name,
        row_number() over (order by landed_in, source, ordered_at, first_reading_id) as turn
    from arrivals
)

select
    readings.reading_id,
    readings.delivery_id,
    deliveries.feed,
    deliveries.source,
    deliveries.path,
    deliveries.origin,
    deliveries.landed_at,
    turns.landed_in,
    deliveries.is_withdrawn,
    deliveries.asks_nothing,
    readings.is_waiting,
    readings.rows_read,
    readings.rows_quarantined,
    readings.rows_filtered,
    places.first_reading_id as delivery_order,
    coalesce(not whole.is_withdrawn, false) as is_replaced,
    deliveries.refusal is not null as is_refused,  -- it waited, and can't be read as its answer says
    readings.rows_read - readings.rows_quarantined - readings.rows_filtered as rows_usable,
    -- The answers of its source, which are NULL where they are unwritten.
    cast(readings.options ->> '$.source.priority' as integer) as written_priority,
    cast(readings.options ->> '$.source.newest_first' as boolean) as written_newest_first,
    cast(readings.options ->> '$.source.ignore_resent_rows' as boolean) as written_ignore_resent_rows,
    readings.options ->> '$.source.file_order' as file_order,
    readings.options ->> '$.source.each_file' as each_file,
    readings.options ->> '$.source.reissues' as reissues,
    coalesce(written_priority, 0) as priority,
    coalesce(written_newest_first, false) as newest_first,
    coalesce(written_ignore_resent_rows, false) as ignore_resent_rows,
    cast(json_object(
        'priority', priority, 'newest_first', newest_first, 'ignore_resent_rows', ignore_resent_rows,
        'file_order', coalesce(file_order, 'name')
    ) as varchar) as ranking,
    readings.reading_id = turns.last_reading_id as is_latest,
    coalesce(readings.reading_id = turns.counted_reading_id, false)
    and not deliveries.is_withdrawn and not is_replaced and not is_refused as is_live
from raw.readings as readings
inner join raw.deliveries as deliveries on readings.delivery_id = deliveries.delivery_id
inner join turns on readings.delivery_id = turns.delivery_id
inner join turns as places on turns.turn = places.turn_by_name
left join raw.deliveries as whole on deliveries.replaced_by = whole.delivery_id;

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

-- The carriers and event types of each reading's usable rows. One without any has a row of NULLs.
create table if not exists raw.contents (
    reading_id bigint,
    carrier_id varchar,
    event_type varchar,
    first_line bigint,
    has_revenue boolean,
    has_cost boolean,
    currency varchar
);
