-- int_matched_parcels for every shipment that has lines. It is no record: without it, all lines are matched again.
{{ config(materialized='touched_shipments') }}

select
    *,
    '{{ invocation_id }}' as build_id
from {{ ref('int_matched_parcels') }}
