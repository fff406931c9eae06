-- Always the latest, whatever the version. It is a view because its rows are in Parquet.
select
    readings.delivery_id,
    readings.path,
    quarantined.line,
    quarantined.reason
from $quarantine as quarantined
inner join history.readings as readings on quarantined.reading_id = readings.reading_id
where readings.is_latest
