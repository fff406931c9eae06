select
    versions.report_name,
    versions.report_version,
    versions.fingerprint,
    captures.captured_at,
    versions.row_count,
    cast(cast(versions.header as json) as varchar[]) as column_names,
    readings.delivery_id,
    versions.rows_file
from published.report_versions as versions
inner join control.report_captures as captures on versions.capture_id = captures.capture_id
inner join raw.report_readings as readings on captures.reading_id = readings.reading_id
order by versions.report_name, versions.report_version
