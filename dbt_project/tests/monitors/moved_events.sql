-- Fails when a correction moves an event by months: more likely the id is in use again, and a parcel has been erased.
with troubles as (
    {{ troubles_of(['moved'], 'moved_events') }}
)

select
    event_date,
    carrier_id,
    value,
    passed,
    path || ' moves ' || {{ counted('in_all', 'event') }} || ' of ' || other_path || ' by months, as for shipment '
    || example || '. Set id_reuse_days if the id is another parcel by now' as detail,
    delivery_id
from troubles
