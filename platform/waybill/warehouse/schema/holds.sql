-- One row while publication is paused.
create table if not exists control.pause (reason varchar, run_id bigint);

-- The failures that `accept` has waived. The detail holds the figures, so a waiver ends when they change.
create table if not exists control.waivers (
    run_id bigint,
    check_name varchar,
    event_date date,
    carrier_id varchar,
    delivery_id bigint,
    value double,
    detail varchar
);

create or replace view control.failures as
select
    results.*,
    results.severity != 'block' and exists (
        select 1 from control.waivers as waivers
        where
            waivers.check_name = results.check_name
            and waivers.detail = results.detail
            and waivers.event_date is not distinct from results.event_date
            and waivers.carrier_id is not distinct from results.carrier_id
            and waivers.delivery_id is not distinct from results.delivery_id
    ) as is_waived
from control.check_results as results
where not results.passed;
