-- Fails when the winner of a key may be the wrong one: only the files' names chose it, or it blanks another source's
-- money.
with troubles as (
    {{ troubles_of(['by_name', 'blanking'], 'contested_rows') }}
)

select
    event_date,
    carrier_id,
    value,
    passed,
    path || case kind when 'by_name' then ' wins ' else ' blanks the money in ' end || {{ counted('in_all', 'row') }}
    || case kind when 'by_name' then ' only by its name against ' else ' of ' end || other_path
    || ', as for shipment ' || example as detail,
    delivery_id
from troubles
