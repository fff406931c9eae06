-- One row per file of tariffs or rates that counts. A daily file of rates may repeat all history, so those that later
-- ones have wholly replaced are left out, and are read again only when one that replaced them has gone.
-- depends_on: {{ source('raw', 'exchange_rates') }}
{% set states = source('raw', 'reading_states') %}
{% set day = adapter.quote('date') %}
{% set contenders %}
    select live.reading_id
    from {{ states }} as live
    left join {{ source('published', 'readings') }} as seen on live.reading_id = seen.reading_id and seen.is_live
    left join {{ published_reference_readings() }} as kept on live.reading_id = kept.reading_id
    cross join (
        select count(*) as file_count
        from {{ published_reference_readings() }} as kept
        inner join {{ states }} as states on kept.reading_id = states.reading_id
        where kept.feed = 'exchange_rates' and (not states.is_live or kept.delivery_order != states.delivery_order)
    ) as gone
    where
        live.is_live and live.feed = 'exchange_rates'
        and (seen.reading_id is null or kept.reading_id is not null or gone.file_count > 0)
{% endset %}

with live as (
    select * from {{ states }}
    where is_live
),

last_of_each_rate as (
    select max(live.delivery_order) as delivery_order
    from {{ source('raw', 'exchange_rates') }} as rates
    inner join live on rates.reading_id = live.reading_id
    where rates.reading_id in ({{ values_of('reading_id', contenders) | join(', ') or 0 }}) and rates.reason is null
    group by rates.currency, rates.{{ day }}
)

select
    reading_id,
    delivery_id,
    feed,
    delivery_order
from live
where feed in ('prices', 'zones', 'charges') or delivery_order in (select delivery_order from last_of_each_rate)
