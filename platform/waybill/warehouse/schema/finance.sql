-- Finance's books. dbt computes their next state from this one, and one transaction then replaces it.

create schema if not exists finance;

-- What the last reconciliation took into account. `inputs` is NULL from the start of the next until it is settled.
create table if not exists finance.basis (version bigint, inputs varchar);

create table if not exists finance.readings (reading_id bigint, is_live boolean);

create table if not exists finance.billed_days (
    event_date date,
    carrier_id varchar,
    billed_cost decimal(38, 4),
    names_shipments boolean,
    overbilled_shipments decimal(38, 4)
);

create table if not exists finance.reconciliation (
    event_date date,
    carrier_id varchar,
    fact_cost decimal(38, 4),
    billed_cost decimal(38, 4),
    difference decimal(38, 4),
    status varchar,
    tolerance decimal(38, 4),
    overbilled_shipments decimal(38, 4),
    due_date date
);

create table if not exists finance.breaks (
    break_id bigint,
    kind varchar,
    event_date date,
    carrier_id varchar,
    difference decimal(38, 4),
    overbilled_shipments decimal(38, 4),
    owner varchar,
    status varchar,
    opened_at timestamp,
    opened_run_id bigint,
    settled_at timestamp,
    resolved_by varchar,
    reason varchar,
    resolved_difference decimal(38, 4),
    resolved_overbilled_shipments decimal(38, 4)
);

-- Each month's last sign-off. The log of actions has the earlier ones.
create table if not exists finance.signoffs (
    period varchar,
    version bigint,
    signed_off_by varchar,
    signoff_run_id bigint,
    review varchar,  -- Review, as JSON
    closed_by varchar,
    close_run_id bigint
);

-- The sign-offs as they will be if the one in progress succeeds. Only the model ledger_windows reads this.
create table if not exists finance.freezes (version bigint, next_period varchar, next_period_starts date);

create table if not exists finance.ledger_windows (
    after_version bigint,
    through_version bigint,
    frozen_before date,
    period varchar
);

-- The files that `close` stored. `name` is the path under published/.
create table if not exists finance.statements (period varchar, name varchar, sha256 varchar);
