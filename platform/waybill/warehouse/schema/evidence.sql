-- Each withdrawal and restoration, so that raw can be read as it stood at an earlier run.
create table if not exists raw.withdrawals (run_id bigint, delivery_id bigint, is_withdrawn boolean);
