select
    versions.report_name,
    versions.report_version,
    versions.fingerprint,
    captures.captured_at,
    versions.row_count,
    {{ json_texts('versions.header') }} as column_names,
    readings.delivery_id,
    versions.rows_file
from {{ source('published', 'report_versions') }} as versions
inner join {{ source('control', 'report_captures') }} as captures on versions.capture_id = captures.capture_id
inner join {{ source('raw', 'report_readings') }} as readings on captures.reading_id = readings.reading_id
{{ stored_in_order(['versions.report_name', 'versions.report_version']) }}
