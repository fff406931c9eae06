-- What writers did, and what they were asked to do.

create table if not exists control.runs (
    run_id bigint,
    command varchar,
    clock timestamp,  -- --now, or else the real clock; NULL for a command that dates nothing
    started_at timestamp,
    finished_at timestamp,  -- NULL while it runs, and for good if it was killed
    system_user varchar,
    outcome varchar,  -- published, unchanged, held, blocked or failed; NULL where it did not try to publish
    detail varchar,
    stored_bytes bigint,  -- the size of the home as the run ended
    follows timestamp  -- when the run before it started, which tells it from a run of another copy of the home
);

-- The clock and the settings, as JSON, for dbt's this_run().
create table if not exists control.run (state varchar);

create table if not exists control.backfill_requests (
    run_id bigint,
    first_date date,
    last_date date,
    starts_at timestamp,
    ends_at timestamp,
    is_settled boolean
);

create or replace view control.backfills as
select
    first_date,
    last_date,
    starts_at,
    ends_at
from control.backfill_requests
where not is_settled;

-- The last build of each dbt node. `inputs` is NULL from its start until it has finished.
create table if not exists control.builds (
    node varchar,
    stage varchar,
    is_check boolean,
    inputs varchar,
    build_id bigint
);

create table if not exists control.actions (
    action_id bigint,
    run_id bigint,
    action varchar,
    subject varchar,
    done_by varchar,
    reason varchar
);
