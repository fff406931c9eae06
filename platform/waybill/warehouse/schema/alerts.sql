-- Alerts. One transaction records an alert with its findings; sending it is the outbox's work.

create table if not exists control.alerts (
    run_id bigint,
    title varchar,
    body varchar,
    is_posted boolean  -- whether the outbox has it
);

-- Each finding that an alert has named, as a hash of what makes it that finding.
create table if not exists control.findings (fingerprint varchar, run_id bigint);

-- The last run whose findings have been looked through. Those of a run that was killed wait for the next.
create table if not exists control.reviewed (run_id bigint);
