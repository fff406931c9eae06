{#
    One version of a report from its snapshot, in that version's own columns. The default is the latest, which is
    no rows while there is none. For a grouped snapshot, `where` is the SQL condition that picks one report.
#}
{% macro select_report_version(snapshot, version=none, where='true') %}
    {%- if not execute -%}
        {% do return('select * from ' ~ snapshot) %}
    {%- endif -%}
    {%- if version is not none and not modules.re.fullmatch('[0-9]+', version | string) -%}
        {% do exceptions.raise_compiler_error("version is " ~ version ~ ". Give a report_version, such as 1.") %}
    {%- endif -%}
    {#- `dbt compile` may come before the first snapshot. -#}
    {%- if not adapter.dispatch('snapshot_tools_column_names', 'snapshot_tools')(snapshot) -%}
        {% do return('select * from ' ~ snapshot) %}
    {%- endif -%}

    {%- set lookup -%}
        select report_version, report_columns
        from {{ snapshot }}
        where ({{ where }}){% if version is not none %} and report_version = {{ version }}{% endif %}
        order by report_version desc
        limit 1
    {%- endset -%}
    {%- set found = run_query(lookup).rows -%}
    {#- Under `--empty` the snapshot has a limit of 0, and so no versions. -#}
    {%- if not found and (version is none or snapshot.limit == 0) -%}
        {% do return('select * from ' ~ snapshot ~ ' where false') %}
    {%- elif not found -%}
        {% do exceptions.raise_compiler_error(
            snapshot ~ " has no version " ~ version ~ ". Its column report_version lists those that it has."
        ) %}
    {%- endif -%}
    {%- set columns = fromjson(found[0][1]) %}

{# The alias gives back the version's spelling, where the engine stores `Rate` and `rate` as one column. -#}
select
    {%- for column in adapter.dispatch('snapshot_tools_quoted', 'snapshot_tools')(columns) %}
    {{ column }} as {{ column }}{{ ',' if not loop.last }}
    {%- endfor %}
from {{ snapshot }}
where ({{ where }}) and report_version = {{ found[0][0] }}
{% endmacro %}
