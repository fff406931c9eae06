select
    deliveries.delivery_id,
    deliveries.feed,
    deliveries.source,
    deliveries.path,
    deliveries.sha256,
    deliveries.size_bytes,
    deliveries.landed_at,
    case
        when deliveries.is_withdrawn then 'withdrawn'
        when deliveries.refusal is not null then 'refused'
        when readings.is_replaced then 'replaced'
        when readings.is_waiting or readings.reading_id in (select reading_id from {{ source('control', 'doubts') }})
            then 'waiting'
        else 'loaded'
    end as status,
    coalesce(readings.rows_read, reports.rows_read, 0) as rows_read,
    coalesce(readings.rows_quarantined, 0) as rows_quarantined,
    deliveries.refusal,
    coalesce(readings.rows_filtered, 0) as rows_filtered
from {{ source('raw', 'deliveries') }} as deliveries
left join {{ source('raw', 'reading_states') }} as readings
    on deliveries.delivery_id = readings.delivery_id and readings.is_latest
left join {{ source('raw', 'report_readings') }} as reports on deliveries.delivery_id = reports.delivery_id
{{ stored_in_order(['deliveries.delivery_id']) }}
