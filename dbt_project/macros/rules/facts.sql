{#- The rules that turn a delivered row into a fact row, for the models and for the check that recomputes them. -#}

{#- What a carrier says about an event. Two rows of one key that agree on these are the same row. -#}
{% macro event_values() %}
    {{ return(['event_timestamp', 'carrier_id', 'hub_id', 'revenue', 'carrier_cost']) }}
{% endmacro %}


{% macro business_date(utc_time, run) -%}
    {%- if run.timezone == 'UTC' -%}
        cast({{ utc_time }} as date)
    {%- else -%}
        {{ local_date(utc_time, run.timezone) }}
    {%- endif -%}
{%- endmacro %}


{#- Money on an event type that is not billable is ignored. With no list, every type is billable. -#}
{% macro billable(amount, event_type, run) -%}
    {%- if run.billable_events -%}
        case when {{ event_type }} in (
            {%- for name in run.billable_events %}{{ text_literal(name) }}{{ ', ' if not loop.last }}{% endfor -%}
        ) then {{ amount }} end
    {%- else -%}
        {{ amount }}
    {%- endif -%}
{%- endmacro %}


{% macro total(amount) -%}
    cast(coalesce(sum({{ amount }}), 0) as {{ type_total() }})
{%- endmacro %}
