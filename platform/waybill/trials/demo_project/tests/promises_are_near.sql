-- Warns when a new row was promised for another season: more likely the day and the month have changed places.
{{ config(severity='warn') }}

select
    shipment_id,
    promised_date
from {{ ref('changed_shipments') }}
where abs(promised_date - event_date) > 30
