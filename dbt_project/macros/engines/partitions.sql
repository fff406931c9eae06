{#- Every engine skips files best, and BigQuery only, where a filter is a constant. So these look the values up first. -#}

{#- The distinct values in one column of a select. -#}
{% macro values_of(column, rows) %}
    {% if not execute %}{{ return([]) }}{% endif %}
    {% set found = run_query(
        'select distinct ' ~ column ~ ' from (' ~ rows ~ ') as found where ' ~ column ~ ' is not null order by 1'
    ) %}
    {{ return(found.columns[0].values() | list) }}
{% endmacro %}


{#- Before a model's first build, `dbt compile` finds no table to ask. -#}
{% macro is_there(model) %}{{ return(execute and load_relation(model) is not none) }}{% endmacro %}


{% macro constant(value) -%}
    {{ value if value is number else "date '" ~ (value | string)[:10] ~ "'" }}
{%- endmacro %}


{% macro on_dates(dates, column='event_date') -%}
    {%- if dates -%}
        {{ column }} in ({% for day in dates %}{{ constant(day) }}{{ ', ' if not loop.last }}{% endfor %})
    {%- else -%}
        false
    {%- endif -%}
{%- endmacro %}


{% macro within_dates_of(rows) -%}
    {{ on_dates(values_of('event_date', rows)) }}
{%- endmacro %}


{#- `pairs` of a first and a last number or date, in order. Those that overlap become one. -#}
{% macro in_spans(pairs, column) -%}
    {%- set spans = [] -%}
    {%- for first, last in pairs -%}
        {%- set before = spans.pop() if spans and first <= spans[-1][1] else (first, last) -%}
        {%- do spans.append((before[0], [before[1], last] | max)) -%}
    {%- endfor -%}
    {%- for first, last in spans -%}
        {{ '(' if loop.first else ' or ' }}{{ column }} between {{ constant(first) }} and {{ constant(last) }}
        {{- ')' if loop.last }}
    {%- else -%}
        false
    {%- endfor -%}
{%- endmacro %}
