-- The Parquet files that hold all that is large, and how readers are shown them.

-- Every column that a feed has or has had.
create table if not exists raw.columns (feed varchar, name varchar, sql_type varchar, is_declared boolean);

-- One file for each reading. `columns` is JSON.
create table if not exists raw.files (
    reading_id bigint,
    feed varchar,
    row_count bigint,
    columns varchar,
    sha256 varchar,
    size_bytes bigint
);

-- The files under published/, which never change. `kind` is added or removed for the change log, day or rest for its
-- compacted form, model for a table of the home's own project, or report.
create table if not exists published.files (
    name varchar,
    kind varchar,
    version bigint,
    last_reading_id bigint,
    row_count bigint,
    sha256 varchar,
    size_bytes bigint,
    columns varchar,
    first_reading_id bigint,
    first_date date,
    last_date date,
    retired_at timestamp  -- by the real clock, when another file took its place
);

-- The log up to this version is compacted, for the dates before this one.
create table if not exists published.compaction (version bigint, settled_before date);

-- The readers' views as dbt compiled them, each after those that it reads. A table of the home's own has a `file`.
create table if not exists published.definitions (
    place bigint,
    name varchar,
    query varchar,
    file varchar,
    is_own boolean
);

-- What the home's own models, as published, were built from.
create table if not exists published.project (inputs varchar, present_read varchar);

-- One row for each catalog written. Working state that lacks the present catalog's row is older than the record.
create table if not exists control.catalogs (stamp uuid, root varchar, format_version bigint);

-- The declared columns, as JSON, that the versions up to this one were published with. Later ones have today's.
create table if not exists published.declared (last_version bigint, columns varchar);

-- The values of a declared carrier column as they were published, kept when its type changes.
create table if not exists published.carrier_values (version bigint, carrier_key bigint, name varchar, value varchar);
