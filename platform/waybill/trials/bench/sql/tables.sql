-- The alternatives' warehouse, with its carriers and no facts yet.
create schema raw;
create schema analytics;

create table analytics.dim_carrier as
select
    carrier_id,
    carrier_name,
    timestamp '1900-01-01' as effective_start,
    timestamp '9999-12-31' as effective_end,
    row_number() over (order by carrier_id) as carrier_key
from read_csv('carriers.csv', all_varchar = true);

create table analytics.fct_shipments (
    shipment_id varchar,
    event_type varchar,
    event_timestamp timestamp,
    event_date date,
    carrier_id varchar,
    carrier_key bigint,
    hub_id varchar,
    revenue decimal(18, 4),
    carrier_cost decimal(18, 4)
);
