-- Every row that a check has measured.
create table if not exists control.check_results (
    run_id bigint,
    build_id bigint,
    checked_at timestamp,
    check_name varchar,
    event_date date,
    carrier_id varchar,
    passed boolean,
    severity varchar,
    value double,
    detail varchar,
    delivery_id bigint,  -- where the check judges a file
    against_version bigint  -- what was published at the time
);
