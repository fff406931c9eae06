-- One row per carrier, effective_start and stamp ever delivered: what the snapshot records.
-- The stamp is in the grain because the winner of a record is picked among the rows that count, and a newer row may
-- be held back while an older one counts. A row that was withdrawn stays, with is_live false.
{% set attributes = carrier_attributes(prefix='declared_') %}

with delivered as (
    select
        {{ carrier_of('carriers.carrier_id') }} as carrier_id,
        carriers.carrier_name,
        carriers.service_level,
        carriers._fivetran_deleted as is_deleted,
        {% for name in declared_carrier_attributes() %}
        carriers.{{ name }} as {{ declared_carrier_attributes(prefix='declared_')[loop.index0] }},
        {% endfor %}
        carriers.effective_start as given_start,
        case when carriers._fivetran_end < {{ end_of_time() }} then carriers._fivetran_end end as ended_at,
        carriers._fivetran_synced as stamp,
        carriers._fivetran_id as row_id,
        carriers.reading_id,
        case when readings.newest_first then -carriers.line else carriers.line end as line,
        readings.delivery_id,
        readings.delivery_order,
        readings.landed_at,
        readings.is_live
    from {{ source('raw', 'carriers') }} as carriers
    inner join {{ source('raw', 'reading_states') }} as readings on carriers.reading_id = readings.reading_id
    where carriers.reason is null
),

-- A table with no primary key has a row, with a _fivetran_id, for each content. An update adds one and marks the old
-- one deleted, so a deleted row deletes its carrier only if no other row was alive when it was first delivered so.
keyless as (
    select
        *,
        min(delivery_order) over (partition by carrier_id, row_id, stamp, is_deleted) as first_delivered_in,
        min(case when is_deleted then delivery_order end) over from_here_on as deleted_in,
        min(case when is_deleted then stamp end) over from_here_on as deleted_at
    from delivered
    where is_live and row_id is not null
    window from_here_on as (partition by carrier_id, row_id order by delivery_order desc)
),

replaced as (
    select distinct
        gone.reading_id,
        gone.line
    from keyless as gone
    inner join keyless as alive on gone.carrier_id = alive.carrier_id and gone.row_id != alive.row_id
    where
        gone.is_deleted and not alive.is_deleted
        and (
            alive.delivery_order <= gone.first_delivered_in
            or alive.stamp <= {{ dbt.dateadd('minute', 1, 'gone.stamp') }}
        )
        and (
            alive.deleted_in is null
            or alive.deleted_in > gone.first_delivered_in
            or (alive.deleted_in = gone.first_delivered_in and alive.deleted_at > gone.stamp)
        )
),

placed as (
    select
        delivered.*,
        (delivered.is_deleted or delivered.ended_at is not null) as is_gone,
        row_number() over (
            partition by delivered.reading_id, delivered.carrier_id, delivered.given_start, delivered.stamp
            order by delivered.line desc
        ) as place_in_file
    from delivered
    left join replaced on delivered.reading_id = replaced.reading_id and delivered.line = replaced.line
    where replaced.line is null
),

-- Fivetran can change a row and leave its stamp. Such a change is dated by when it landed.
compared as (
    select
        *,
        row_number() over same_stamp > 1
        and {{ differs_from_row_before(attributes + ['ended_at'], 'same_stamp') }} as has_changed
    from placed
    where place_in_file = 1
    window same_stamp as (partition by is_live, carrier_id, given_start, stamp order by delivery_order)
),

seen as (
    select
        *,
        max(case when has_changed and stamp is not null then landed_at end) over (
            partition by is_live, carrier_id, given_start, stamp order by delivery_order
        ) as changed_at
    from compared
),

-- A re-sync marks every row deleted, under its old stamp, before it writes the rows again. So such a deletion is held
-- back from when it was first seen, and never counts if the row returns in that time or from a sync begun before it.
dated as (
    select
        seen.*,
        coalesce(seen.given_start, seen.changed_at, seen.stamp, seen.landed_at) as effective_start,
        coalesce(seen.stamp, seen.landed_at) as ranked_at,
        case when seen.is_gone and seen.changed_at > seen.stamp then seen.changed_at else seen.stamp end as held_from
    from seen
    left join seen as back
        on
            seen.carrier_id = back.carrier_id
            and seen.given_start is not distinct from back.given_start
            and seen.is_gone and back.is_live and not back.is_gone
            and seen.delivery_order < back.delivery_order
            and seen.stamp <= back.stamp
            and (
                back.landed_at <= {{ dbt.dateadd('minute', this_run().holdback_minutes, 'seen.changed_at') }}
                or (seen.stamp < back.stamp and seen.changed_at >= back.stamp)
            )
    where back.carrier_id is null
),

ranked as (
    select
        *,
        row_number() over (
            partition by carrier_id, effective_start, held_from
            order by is_live desc, ranked_at desc, delivery_order desc, line desc
        ) as place
    from dated
),

starts as (
    select
        carrier_id,
        effective_start,
        lead(effective_start) over (partition by carrier_id order by effective_start) as next_start
    from dated
    where is_live
    group by carrier_id, effective_start
),

records as (
    select
        ranked.carrier_id,
        ranked.effective_start,
        {% for name in attributes %}
        ranked.{{ name }},
        {% endfor %}
        -- History mode ends a row a moment before the next starts. Any other end deletes the carrier. The next row
        -- may still be held back.
        case
            when starts.next_start is null or starts.next_start > {{ dbt.dateadd('second', 1, 'ranked.ended_at') }}
                then ranked.ended_at
        end as deleted_at,
        ranked.is_live,
        ranked.ranked_at,
        ranked.delivery_id,
        ranked.delivery_order,
        ranked.line,
        -- A row without a stamp is never held back.
        coalesce(ranked.held_from, {{ start_of_time() }}) as _fivetran_synced,
        {{ time_text('ranked.effective_start') }} || ' ' || coalesce({{ time_text('ranked.held_from') }}, 'unstamped')
        || ' ' || ranked.carrier_id as record_id
    from ranked
    left join starts on ranked.carrier_id = starts.carrier_id and ranked.effective_start = starts.effective_start
    where ranked.place = 1
)

select * from records
