-- One row per recent date and carrier that has rows or is expected to get some. Nothing in the books reads it.
-- depends_on: {{ ref('changes') }}
{% set kept = ['has_estimate', 'rows_total', 'rows_to_come', 'revenue_today'] %}

with ladder as (
    {{ chain_ladder(replayed_days=ladder().range_dates + 14) }}
),

estimates as (
    select
        carrier,
        age,
        day,
        today,
        {{ kept | join(', ') }},
        age between 1 and 3 as is_tried,
        revenue_to_come as to_come,
        coalesce(row_revenue, 1) as unit,
        -- Most of what is late comes within twice its mean wait. For the rest, today's estimate stands in.
        cast(ceil(greatest(least(coalesce(2 * mean_wait, 1), {{ ladder().ages }} - age), 1)) as integer)
            as days_to_mature,
        case
            when teaches and is_comparable and dates_seen >= 3 and day < today and coalesce(backlog_day <= day, true)
                then
                    revenue_since
                    + sum(case when day = today then revenue_to_come else 0 end) over (partition by carrier, dated)
        end as came
    from ladder
),

ranges as (
    {{ with_ranges('estimates', ['carrier', 'age'], ladder().ages, kept) }}
),

{% set is_trial = 'has_estimate and day + days_to_mature <= today and abs(to_come) >= 0.005' %}
tried as (
    select
        *,
        count(case when {{ is_trial }} then came + low end) over (partition by carrier) as ranges_tried,
        count(case when {{ is_trial }} and came between low - 0.005 and high + 0.005 then 1 end)
            over (partition by carrier) as ranges_held
    from ranges
)

select
    {{ numbered_day('today - age') }} as event_date,
    nullif(carrier, '') as carrier_id,
    cast(rows_total as bigint) as row_count,
    cast(revenue_today as {{ type_total() }}) as revenue,
    case when has_estimate then cast(round(rows_total + rows_to_come) as bigint) end as expected_rows,
    {% for name, more in [('expected_revenue', 'to_come'), ('revenue_low', 'low'), ('revenue_high', 'high')] %}
    case
        when has_estimate
            then cast(revenue_today + cast(round({{ more }}, 4) as {{ type_total() }}) as {{ type_total() }})
    end as {{ name }},
    {% endfor %}
    {{ numbered_day('today') }} as as_of,
    ranges_tried,
    ranges_held
from tried
where day = today and (rows_total > 0 or (has_estimate and age > 0 and rows_to_come >= 0.5))
{{ stored_in_order(['event_date desc', 'carrier_id']) }}
