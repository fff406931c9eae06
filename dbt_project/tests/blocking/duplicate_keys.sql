-- Fails when a key that the candidate touched has several fact rows, on any dates: its revenue would count twice.
with fact as (
    select * from {{ ref('fct_shipments') }}
),

repeated_hashes as (
    select key_hash from {{ ref('fct_shipments') }}
    where key_hash in (select key_hash from {{ ref('int_pending_keys') }})
    group by key_hash
    having count(*) > 1
),

suspects as (
    select
        event_date,
        carrier_id,
        shipment_id,
        count(*) over (partition by shipment_id, event_type) as copies
    from fact
    where key_hash in (select key_hash from repeated_hashes)
)

select
    event_date,
    carrier_id,
    count(*) as value,
    false as passed,
    'a key has several rows, as for shipment ' || min(shipment_id) as detail
from suspects
where copies > 1
group by event_date, carrier_id
