-- Fails when a fact has no carrier_key, or one that is not a version of its carrier: a join would drop or misfile it.
select
    days.event_date,
    days.carrier_id,
    days.row_count as value,
    false as passed,
    case
        when days.carrier_key is null then 'rows have no carrier_key'
        else 'rows have a carrier_key that dim_carrier does not have for their carrier'
    end as detail
from {{ ref('int_member_days') }} as days
left join {{ ref('int_dim_carrier') }} as members
    on days.carrier_key = members.carrier_key and coalesce(days.carrier_id, '') = coalesce(members.carrier_id, '')
where members.carrier_key is null
