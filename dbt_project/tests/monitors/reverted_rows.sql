-- Fails when a new delivery repeats old rows without updated_at, and so undoes the corrections made since.
{% set settings = this_run().checks.get('reverted_rows', {}) %}

with reverted as (
    select
        *,
        sum(reverting_rows) over (partition by reading_id) as rows_in_delivery,
        min(reverted_shipment_id) over (partition by reading_id) as example
    from {{ ref('int_repeated_rows') }}
    where reverting_rows > 0
)

select
    reverted.event_date,
    reverted.carrier_id,
    reverted.reverting_rows as value,
    reverted.rows_in_delivery <= {{ settings.threshold or 0 }} as passed,
    readings.path || ' undoes ' || {{ as_text('reverted.rows_in_delivery') }}
    || case when reverted.rows_in_delivery = 1 then ' correction' else ' corrections' end
    || ', as for shipment ' || reverted.example as detail,
    readings.delivery_id
from reverted
inner join {{ ref('stg_event_readings') }} as readings on reverted.reading_id = readings.reading_id
