-- The refused files that the next run will try again.
select
    delivery_id,
    path,
    refusal
from raw.deliveries
where refusal is not null and is_in_inbox and not is_withdrawn
