{#- Every engine skips files best, and BigQuery only, where a filter is a constant. So these look the values up first. -#}

{#- The distinct values in one column of a select. -#}
{% macro values_of(column, rows) %}
    {% if not execute %}{{ return([]) }}{% endif %}
    {% set found = run_query(
        'select distinct ' ~ column ~ ' from (' ~ rows ~ ') as found where ' ~ column ~ ' is not null order by 1'
    ) %}
    {{ return(found.columns[0].values() | list) }}
{% endmacro %}


{% macro on_dates(dates, column='event_date') -%}
    {%- if dates -%}
        {{ column }} in ({% for day in dates %}date '{{ (day | string)[:10] }}'{{ ', ' if not loop.last }}{% endfor %})
    {%- else -%}
        false
    {%- endif -%}
{%- endmacro %}


{% macro within_dates_of(rows) -%}
    {{ on_dates(values_of('event_date', rows)) }}
{%- endmacro %}
