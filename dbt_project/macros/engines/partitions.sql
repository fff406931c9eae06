{#-
    Trino and BigQuery keep the fact in partitions by event_date. They skip partitions best, and BigQuery only, where the
    dates are constants, so these macros look the dates up first. DuckDB needs none of it, and is spared the query.
-#}

{#- The dates of a select's rows, in lists that one statement may write. No rows give no list. -#}
{% macro date_batches(rows) %}{{ return(adapter.dispatch('date_batches')(rows)) }}{% endmacro %}

{% macro default__date_batches(rows) %}{{ return([none]) }}{% endmacro %}

{% macro trino__date_batches(rows) %}{{ return(dates_of(rows) | batch(100) | list) }}{% endmacro %}

{% macro bigquery__date_batches(rows) %}{{ return(dates_of(rows) | batch(4000) | list) }}{% endmacro %}


{% macro dates_of(rows) %}
    {% set found = run_query('select distinct event_date from (' ~ rows ~ ') as dated order by event_date') %}
    {{ return(found.columns[0].values() | list) }}
{% endmacro %}


{#- The condition for one of those lists. -#}
{% macro on_dates(dates, column='event_date') -%}
    {%- if dates is none -%}
        true
    {%- elif dates -%}
        {{ column }} in ({% for day in dates %}date '{{ (day | string)[:10] }}'{{ ', ' if not loop.last }}{% endfor %})
    {%- else -%}
        false
    {%- endif -%}
{%- endmacro %}


{#- A condition that only helps to skip partitions: it holds at least on every date of the select's rows. -#}
{% macro within_dates_of(rows) -%}
    {{ on_dates(dates_of(rows) if execute and target.type != 'duckdb' else none) }}
{%- endmacro %}
