select
    reading_id,
    line,
    reason
from raw.events
where false
