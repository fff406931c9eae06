-- One row per shipment and event type that is losing or regaining rows: by a withdrawal, a restore or a reread.
{{ config(materialized='view') }}

with unsettled as (
    select
        shipment_id,
        event_type,
        max(case when pending_cause = 'withdrawal' then delivery_id end) as withdrawal_delivery_id,
        max(delivery_id) as delivery_id,
        max(carrier_cost is not null or is_void) as bears_on_cost
    from {{ ref('stg_events') }}
    where pending_cause != 'arrival'
    group by shipment_id, event_type
)

select * from unsettled
