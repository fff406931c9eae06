-- The findings that a home of format 1 had alerted, which are not sent again. Later ones are in the outbox.
create table if not exists control.findings (fingerprint varchar, run_id bigint);
