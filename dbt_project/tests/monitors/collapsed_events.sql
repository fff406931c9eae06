-- Fails when one file has a key at several times, with nothing to rank them: scans that repeat have become one fact.
with troubles as (
    {{ troubles_of(['collapsed'], 'collapsed_events') }}
)

select
    event_date,
    carrier_id,
    value,
    passed,
    path || ' loses ' || {{ counted('in_all', 'row') }} || ' to the same event at another time, as for shipment '
    || example || '. Set repeating_events if each counts, or newest_first if the first line is the latest' as detail,
    delivery_id
from troubles
