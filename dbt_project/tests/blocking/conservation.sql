-- Fails when a row or an amount was lost, invented or altered between raw and the candidate.
{% set comparisons = [
    ('the touched keys differ from raw', ['after'], ['raw']),
    ('the touched keys differ from their logged changes', ['after'], ['before', 'changes']),
    ('the day differs from its published totals plus its changes', ['days'], ['published', 'changes'])
] %}

with recount as (
    select * from {{ ref('int_recount') }}
),

sides as (
    select
        side,
        event_date,
        carrier_id,
        row_count,
        revenue,
        carrier_cost,
        checksum
    from recount

    union all

    select
        'changes' as side,
        event_date,
        carrier_id,
        row_delta,
        revenue_delta,
        cost_delta,
        0 as checksum
    from {{ ref('int_changes') }}

    union all

    select
        'days' as side,
        event_date,
        carrier_id,
        row_count,
        revenue,
        carrier_cost,
        0 as checksum
    from {{ ref('int_member_days') }}

    union all

    select
        'published' as side,
        event_date,
        carrier_id,
        row_count,
        revenue,
        carrier_cost,
        0 as checksum
    from {{ source('published', 'member_days') }}
),

signs as (
    {%- for comparison, one, other in comparisons %}
    {%- set is_first = loop.first %}
    {%- for side in one + other %}
    {{ 'union all' if not (is_first and loop.first) }}
    select
        '{{ comparison }}' as comparison,
        '{{ side }}' as side,
        {{ 1 if side in one else -1 }} as sign,
        {{ 1 if 'raw' in other else 0 }} as has_checksum
    {%- endfor %}
    {%- endfor %}
),

-- Within each comparison, the terms of a date and carrier must add up to nothing.
differences as (
    select
        signs.comparison,
        sides.event_date,
        sides.carrier_id,
        sum(signs.sign * sides.row_count) as row_count,
        sum(case when signs.sign = 1 then sides.revenue else -sides.revenue end) as revenue,
        sum(case when signs.sign = 1 then sides.carrier_cost else -sides.carrier_cost end) as carrier_cost,
        sum(signs.sign * signs.has_checksum * sides.checksum) as checksum
    from sides
    inner join signs on sides.side = signs.side
    group by signs.comparison, sides.event_date, sides.carrier_id
),

found as (
    select
        reading_id,
        sum(delivered) as row_count
    from recount
    group by reading_id
)

select
    event_date,
    carrier_id,
    row_count as value,
    false as passed,
    comparison || ': rows are off by ' || {{ as_text('row_count') }} || ', revenue by ' || {{ as_text('revenue') }}
    || ' and cost by ' || {{ as_text('carrier_cost') }} as detail
from differences
where row_count != 0 or revenue != 0 or carrier_cost != 0 or checksum != 0

union all

select
    null as event_date,
    null as carrier_id,
    readings.rows_usable - coalesce(found.row_count, 0) as value,
    false as passed,
    readings.path || ' had ' || {{ as_text('readings.rows_usable') }} || ' usable rows, and '
    || {{ as_text('coalesce(found.row_count, 0)') }} || ' were found in raw' as detail
from {{ source('raw', 'reading_states') }} as readings
left join {{ source('published', 'readings') }} as published on readings.reading_id = published.reading_id
left join found on readings.reading_id = found.reading_id
where
    readings.feed = 'events'
    and readings.is_live != coalesce(published.is_live, false)
    and readings.rows_usable != coalesce(found.row_count, 0)
