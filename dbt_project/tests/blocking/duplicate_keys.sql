-- Fails when a key that the candidate touched has several fact rows, on any dates: its revenue would count twice.
select
    event_date,
    carrier_id,
    sum(row_count) as value,
    false as passed,
    'a key has several rows, as for shipment ' || min(shipment_id) as detail
from {{ ref('int_recount') }}
where side = 'twice'
group by event_date, carrier_id
