-- One row per date, carrier and kind of variance. What no other kind explains is a difference in rate.
{% set kinds = {'release': '-days.released'} %}
{% for kind in (
    'over_billed', 'duplicate', 'voided', 'not_shipped', 'awaiting_events', 'ambiguous', 'unaudited', 'fee', 'by_day'
) %}
{% do kinds.update({kind: 'coalesce(days.variance_' ~ kind ~ ', 0)'}) %}
{% endfor %}
{% do kinds.update({'rate': 'days.invoiced - days.settled - (' ~ kinds.values() | join(' + ') ~ ')'}) %}

with split as (
    select
        days.event_date,
        days.carrier_id,
        case kinds.step
            {% for kind in kinds -%}
            when {{ loop.index0 }} then '{{ kind }}'
            {% endfor -%}
        end as kind,
        case kinds.step
            {% for amount in kinds.values() -%}
            when {{ loop.index0 }} then {{ amount }}
            {% endfor -%}
        end as amount
    from {{ source('finance', 'reconciliation') }} as days
    cross join ({{ steps(kinds | length) }}) as kinds
)

select * from split
where amount != 0
