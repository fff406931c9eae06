{# Each difference between engines. The defaults suit DuckDB and PostgreSQL. #}

{% macro default__snapshot_tools_minutes_before(moment, minutes) -%}
    {{ moment }} - ({{ minutes }}) * interval '1' minute
{%- endmacro %}

{% macro bigquery__snapshot_tools_minutes_before(moment, minutes) -%}
    timestamp_sub({{ moment }}, interval ({{ minutes }}) minute)
{%- endmacro %}
