-- One row per day and carrier. promised_date is a declared column: see [columns.events] in waybill.toml.
{{ config(materialized='table') }}

select
    event_date,
    carrier_id,
    count(*) as delivered,
    count(case when event_date <= promised_date then 1 end) as on_time
from {{ ref('fct_shipments') }}
where event_type = 'delivered' and promised_date is not null
group by event_date, carrier_id
