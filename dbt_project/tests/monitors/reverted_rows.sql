-- Fails when a new delivery repeats old rows without updated_at, and so undoes the corrections made since.
with troubles as (
    {{ troubles_of(['reverting'], 'reverted_rows') }}
)

select
    event_date,
    carrier_id,
    value,
    passed,
    path || ' undoes ' || {{ counted('in_all', 'correction') }} || ', as for shipment ' || example as detail,
    delivery_id
from troubles
