-- The cost files, as the matching of invoices sees them.

-- Each file's last reading, and the one that counts while that waits. A later `standing` replaces an earlier one.
-- A landing table's files are only the rows that changed, so none of them is an invoice, or the whole of one.
create or replace view finance.cost_files as
select
    reading_id,
    delivery_id,
    path,
    delivery_order,
    is_live,
    dense_rank() over (order by priority, delivery_order) as standing,
    case
        when is_live then null
        when is_withdrawn then 'withdrawn'
        when is_replaced then 'superseded'
        else 'waiting'
    end as fate,
    case when origin = 'table' then 'feed' else each_file end as each_file,
    case when origin = 'table' then 'partial' else reissues end as reissues,
    case when origin != 'table' and each_file = 'invoice' then regexp_replace(path, '^costs/([^/]+/)?', '') end
        as invoice_id
from raw.reading_states
where feed = 'costs' and (is_latest or is_live);

-- What `reissued_invoices` says for each reading.
create or replace view finance.reissued_invoices as
select
    reading_id,
    unnest(map_keys(answers)) as invoice_id,
    unnest(map_values(answers)) as reissue
from (
    select
        reading_id,
        cast(options -> '$.source.reissued_invoices' as map (varchar, varchar)) as answers
    from raw.readings
    where delivery_id in (select delivery_id from raw.deliveries where feed = 'costs' and origin != 'table')
) as answered;
