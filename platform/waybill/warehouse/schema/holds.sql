-- One row while publication is paused.
create table if not exists control.pause (reason varchar, run_id bigint);
