-- One row per pending key: the delivered row that wins. Where no row of a key counts any more, one that doesn't
-- stands in, with is_live false.
{{ config(materialized='view') }}

{% set carried = ['key_hash', 'shipment_id', 'event_type'] + event_values()
    + ['is_void', 'is_live', 'reading_id', 'line', 'delivery_id', 'pending_cause'] %}

with contested_keys as (
    select key_hash from {{ ref('int_pending_keys') }}
    where is_contested and {{ in_key_batch() }}
),

-- Nearly every key is delivered once, and needs no ranking. Every key of a pending reading is pending, so those rows
-- need no join with all the pending keys either, which in a first load would not fit in memory.
unopposed as (
    select {{ carried | join(', ') }}
    from {{ ref('stg_events') }} as events
    where
        pending_cause is not null
        and {{ in_key_batch() }}
        and not exists (select 1 from contested_keys where contested_keys.key_hash = events.key_hash)

    union all

    select {{ carried | join(', ') }}
    from {{ ref('stg_events') }}
    where
        pending_cause is null
        and key_hash in (
            select key_hash from {{ ref('int_pending_keys') }}
            where
                not is_contested
                and {{ in_key_batch() }}
                and first_reading_id in (
                    select reading_id from {{ ref('stg_event_readings') }}
                    where pending_cause is null
                )
        )
),

-- A row that keeps the rank of an earlier one with the same values can never win anything by itself.
contested as (
    select
        *,
        ignore_resent_rows and updated_at is null and row_number() over (
            partition by shipment_id, event_type, {{ event_values() | join(', ') }}, is_void, updated_at, is_live
            order by delivery_order, line
        ) > 1 as is_resent
    from {{ ref('stg_events') }}
    where key_hash in (select key_hash from contested_keys)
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
    select
        *,
        false as had_row,
        case when pending_cause = 'withdrawal' then delivery_id end as withdrawal_delivery_id
    from unopposed

    union all

    select
        {{ carried | join(', ') }},
        had_row,
        withdrawal_delivery_id
    from ranked
    where place = 1
)

select * from winners
