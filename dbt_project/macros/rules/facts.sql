{#- The rules that turn a delivered row into a fact row, for the models and for the check that recomputes them. -#}

{% macro business_date(utc_time, run) -%}
    {%- if run.timezone == 'UTC' -%}
        cast({{ utc_time }} as date)
    {%- else -%}
        {{ local_date(utc_time, run.timezone) }}
    {%- endif -%}
{%- endmacro %}


{% macro is_one_of(value, texts) -%}
    {%- for text in texts -%}
        {{ value ~ ' in (' if loop.first else ', ' }}{{ text_literal(text) }}{{ ')' if loop.last }}
    {%- else -%}
        false
    {%- endfor -%}
{%- endmacro %}


{#- Money on an event type that is not billable is ignored. With no list, every type is billable. -#}
{% macro billable(amount, event_type, run) -%}
    {%- if run.billable_events -%}
        case when {{ is_one_of(event_type, run.billable_events) }} then {{ amount }} end
    {%- else -%}
        {{ amount }}
    {%- endif -%}
{%- endmacro %}


{#- The columns of `fact_values()`, for a delivered row that has been joined to its carrier's version. -#}
{% macro as_fact(event, version, run) -%}
    {{ event }}.shipment_id,
    {{ event }}.event_type,
    {{ business_date(event ~ '.event_timestamp', run) }} as event_date,
    {{ joined_carrier_key(event, version) }} as carrier_key
    {%- for column in event_values() %},
    {% if column in ['revenue', 'carrier_cost'] -%}
        {{ billable(event ~ '.' ~ column, event ~ '.event_type', run) }} as {{ column }}
    {%- else -%}
        {{ event }}.{{ column }}
    {%- endif -%}
    {%- endfor -%}
{%- endmacro %}


{% macro total(amount) -%}
    cast(coalesce(sum({{ amount }}), 0) as {{ type_total() }})
{%- endmacro %}


{#- The total of rows that have a `sign`. -#}
{% macro net(amount) -%}
    {{ total('case when sign = 1 then ' ~ amount ~ ' else -(' ~ amount ~ ') end') }}
{%- endmacro %}
