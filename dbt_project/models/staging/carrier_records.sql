-- One row per carrier, effective_start and sync stamp ever delivered: what the snapshot records.
-- The stamp is in the grain because the winner of a record is picked among the rows that count, and a newer row may
-- be held back while an older one counts. A row that was withdrawn stays, with is_live false.
with delivered as (
    select
        carriers.*,
        readings.delivery_id,
        readings.delivery_order,
        readings.landed_at,
        readings.is_live,
        row_number() over (
            partition by carriers.reading_id, carriers.carrier_id, carriers.effective_start, carriers._fivetran_synced
            order by carriers.line desc
        ) as place_in_file
    from {{ source('raw', 'carriers') }} as carriers
    inner join {{ source('raw', 'reading_states') }} as readings on carriers.reading_id = readings.reading_id
    where carriers.reason is null
),

-- Fivetran can change a row and leave its stamp. Such a change is dated by when it landed.
compared as (
    select
        *,
        case
            when
                row_number() over same_stamp > 1
                and (
                    carrier_name is distinct from lag(carrier_name) over same_stamp
                    or service_level is distinct from lag(service_level) over same_stamp
                    or _fivetran_deleted is distinct from lag(_fivetran_deleted) over same_stamp
                )
                then landed_at
        end as changed_at
    from delivered
    where place_in_file = 1
    window same_stamp as (
        partition by is_live, carrier_id, effective_start, _fivetran_synced order by delivery_order
    )
),

dated as (
    select
        carrier_id,
        carrier_name,
        service_level,
        _fivetran_deleted as is_deleted,
        _fivetran_synced,
        delivery_id,
        delivery_order,
        line,
        is_live,
        coalesce(_fivetran_synced, landed_at) as ranked_at,
        case
            when effective_start is not null then effective_start
            when _fivetran_synced is null then landed_at
            else coalesce(
                max(changed_at) over (
                    partition by is_live, carrier_id, effective_start, _fivetran_synced order by delivery_order
                ),
                _fivetran_synced
            )
        end as effective_start
    from compared
),

ranked as (
    select
        *,
        row_number() over (
            partition by carrier_id, effective_start, _fivetran_synced
            order by is_live desc, delivery_order desc, line desc
        ) as place
    from dated
),

records as (
    select
        carrier_id,
        effective_start,
        carrier_name,
        service_level,
        is_deleted,
        is_live,
        ranked_at,
        delivery_id,
        delivery_order,
        line,
        -- A row without a stamp is never held back.
        coalesce(_fivetran_synced, {{ start_of_time() }}) as _fivetran_synced,
        {{ time_text('effective_start') }} || ' ' || coalesce({{ time_text('_fivetran_synced') }}, 'unstamped')
        || ' ' || carrier_id as record_id
    from ranked
    where place = 1
)

select * from records
