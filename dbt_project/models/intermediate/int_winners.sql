-- One row per pending key: the delivered row that wins. Where no row of a key counts any more, one that doesn't
-- stands in, with is_live false.
{{ config(materialized='view') }}

{% set carried = ['key_hash', 'shipment_id', 'event_type'] + event_values()
    + ['is_void', 'is_live', 'reading_id', 'line', 'delivery_id', 'pending_cause'] %}

with events as (
    select * from {{ ref('stg_events') }}
),

pending as (
    select * from {{ ref('int_pending_keys') }}
),

-- Nearly every key is delivered once, and needs no ranking.
unopposed as (
    select
        {%- for column in carried %}
        events.{{ column }},
        {%- endfor %}
        false as had_row,
        case when events.pending_cause = 'withdrawal' then events.delivery_id end as withdrawal_delivery_id
    from {{ ref('stg_events') }} as events
    inner join pending on events.key_hash = pending.key_hash and events.reading_id = pending.first_reading_id
    where not pending.is_contested
),

-- A row that keeps the rank of an earlier one with the same values can never win anything by itself.
contested as (
    select
        *,
        ignore_resent_rows and updated_at is null and row_number() over (
            partition by shipment_id, event_type, {{ event_values() | join(', ') }}, is_void, updated_at, is_live
            order by delivery_order, line
        ) > 1 as is_resent
    from events
    where key_hash in (select key_hash from pending where is_contested)
),

ranked as (
    select
        *,
        row_number() over (
            partition by shipment_id, event_type
            order by is_live desc, is_resent asc, ranked_at desc, delivery_order desc, line desc
        ) as place,
        max(is_live and pending_cause is null and not is_void) over same_key as had_row,
        max(case when pending_cause = 'withdrawal' then delivery_id end) over same_key as withdrawal_delivery_id
    from contested
    window same_key as (partition by shipment_id, event_type)
),

winners as (
    select * from unopposed

    union all

    select
        {%- for column in carried %}
        {{ column }},
        {%- endfor %}
        had_row,
        withdrawal_delivery_id
    from ranked
    where place = 1
)

select * from winners
