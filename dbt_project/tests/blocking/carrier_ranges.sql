-- Fails when a carrier's versions overlap, leave a gap or share a key: an event would join two versions, or none.
with neighbours as (
    select
        carrier_id,
        effective_start,
        effective_end,
        is_current,
        coalesce(lag(effective_end) over history, {{ start_of_time() }}) as previous_end,
        lead(effective_start) over history is null as is_last,
        count(carrier_key) over (partition by carrier_key) as copies_of_key
    from {{ ref('int_dim_carrier') }}
    window history as (partition by carrier_id order by effective_start, effective_end)
),

judged as (
    select
        carrier_id,
        case
            when not coalesce(effective_start < effective_end, false) then 'a version has an empty or missing range'
            when effective_start < previous_end then 'a version overlaps the one before'
            when effective_start > previous_end then 'a version follows a gap'
            when is_last and effective_end != {{ end_of_time() }} then 'a version ends with none to follow'
            when not coalesce(is_current = is_last, false) then 'a version has the wrong is_current'
            when copies_of_key != 1 then 'a version has no carrier_key of its own'
        end as detail
    from neighbours
)

select
    cast(null as date) as event_date,
    carrier_id,
    count(*) as value,
    false as passed,
    detail
from judged
where detail is not null
group by carrier_id, detail
