-- The cost files, as the matching of invoices sees them.

-- Each file's last reading, and the one that counts while that waits. A later `standing` replaces an earlier one.
-- A landing table's files are only the rows that changed, so none of them is an invoice, or the whole of one.
create or replace view finance.cost_files as
select
    reading_id,
    delivery_id,
    path,
    delivery_order,
    cast(landed_at as date) as landed_on,
    is_live,
    dense_rank() over (order by priority, delivery_order) as standing,
    case
        when is_live then null
        when is_withdrawn then 'withdrawn'
        when is_replaced then 'superseded'
        else 'waiting'
    end as fate,
    case when origin = 'table' then 'feed' else each_file end as each_file,
    case when origin = 'table' then 'partial' else reissues end as reissues,
    case when origin != 'table' and each_file = 'invoice' then regexp_replace(path, '^costs/([^/]+/)?', '') end
        as invoice_id
from raw.reading_states
where feed = 'costs' and (is_latest or is_live);

-- What `reissued_invoices` says for each reading.
create or replace view finance.reissued_invoices as
select
    reading_id,
    unnest(map_keys(answers)) as invoice_id,
    unnest(map_values(answers)) as reissue
from (
    select
        reading_id,
        cast(options -> '$.source.reissued_invoices' as map (varchar, varchar)) as answers
    from raw.readings
    where delivery_id in (select delivery_id from raw.deliveries where feed = 'costs' and origin != 'table')
) as answered;

-- The readings that counted in the version that was last reconciled.
create table if not exists finance.version_readings (reading_id bigint);

-- The disputes that stood when their day's break was resolved.
create table if not exists finance.seen_disputes (
    event_date date,
    carrier_id varchar,
    shipment_id varchar,
    difference decimal(38, 4)
);

-- The parcels that each row of finance.releases gave up, with what their bills covered by then.
create table if not exists finance.released_parcels (
    event_date date,
    carrier_id varchar,
    match_key varchar,
    covered decimal(38, 4)
);

-- The invoice numbers that are, or once were, the id of a parcel too. Most homes have none.
create table if not exists finance.parcel_invoices (invoice_id varchar);

-- The lines that belong to a parcel of another id than they name. A blank shipment is ''.
create table if not exists finance.renamed_shipments (
    carrier_id varchar,
    invoice_id varchar,
    shipment_id varchar,
    parcel_id varchar
);

-- The tables from here on are empty in a home of one currency.

-- The rate that the lines of each reading, currency and date were last matched at, or NULL for want of one.
-- A row is pending from when its rate changes until a reconciliation is settled.
create table if not exists finance.line_rates (
    reading_id bigint,
    currency varchar,
    event_date date,
    rate varchar,
    is_pending boolean
);

-- The lines that count and have no rate. `first_parcel_day` is the earliest day that one of them will be booked on.
create table if not exists finance.unconverted_lines (
    event_date date,
    carrier_id varchar,
    currency varchar,
    line_count bigint,
    original_amount decimal(38, 4),
    first_parcel_day date
);

-- The change log's sums of the costs in other currencies. A cost without a rate is in neither amount.
create table if not exists finance.foreign_costs (
    version bigint,
    event_date date,
    carrier_id varchar,
    currency varchar,
    original_cost decimal(38, 4),
    cost decimal(38, 4),
    unconverted_rows bigint
);

create table if not exists finance.foreign_accruals (
    event_date date,
    carrier_id varchar,
    currency varchar,
    original_amount decimal(38, 4),
    amount decimal(38, 4),
    realized decimal(38, 4),
    original_unbilled decimal(38, 4),
    unbilled decimal(38, 4)
);

-- The part of each row of finance.releases that was in another currency, and what it was booked at then.
create table if not exists finance.foreign_releases (
    event_date date,
    carrier_id varchar,
    currency varchar,
    original_amount decimal(38, 4),
    amount decimal(38, 4)
);
