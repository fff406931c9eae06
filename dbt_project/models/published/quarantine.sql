select
    readings.delivery_id,
    readings.path,
    quarantined.line,
    quarantined.reason
from {{ source('raw', 'quarantined') }} as quarantined
inner join {{ source('raw', 'reading_states') }} as readings on quarantined.reading_id = readings.reading_id
where readings.is_latest
