-- Every row delivered so far. The files are in order of time, so a query for one day skips the others.
create or replace view raw.events as
select
    *,
    $history_clock as landed_at
from read_parquet('history/*.parquet')
union all
select
    *,
    $night_clock as landed_at
from read_parquet('night.parquet');
