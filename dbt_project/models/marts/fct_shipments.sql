-- One row per shipment_id and event_type. Only what changed is written: see macros/working_fact.sql for the merge.
-- depends_on: {{ ref('dim_carrier') }}
{{ config(materialized='signed_merge', unique_key=['shipment_id', 'event_type']) }}

select * from {{ ref('shipment_changes') }}
where version > {{ this_run().published_version }}
