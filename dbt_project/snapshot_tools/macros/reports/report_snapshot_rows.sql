{#
    The select of a snapshot with the `report` strategy, over a model made by with_fingerprint(). It adds
      report_version  counts from 1 and rises with each change of fingerprint, so A, B, A is three versions
      report_columns  that version's column names, as a JSON list
      report_row_id   the snapshot's key: a hash of the group, the version and a row number

    An unchanged report has the same set of ids as its open version, so which row gets which number is of no account.
#}
{% macro report_snapshot_rows(relation, group_by=none, cells_as_text=true) %}
    {%- if not execute -%}
        {% do return('select * from ' ~ relation) %}
    {%- endif -%}
    {%- set column_names = adapter.dispatch('snapshot_tools_column_names', 'snapshot_tools') -%}
    {%- set same_column = adapter.dispatch('snapshot_tools_same_column', 'snapshot_tools') -%}
    {%- set quote = adapter.dispatch('snapshot_tools_quote', 'snapshot_tools') -%}
    {%- set quoted = adapter.dispatch('snapshot_tools_quoted', 'snapshot_tools') -%}
    {%- set hash = adapter.dispatch('snapshot_tools_hash', 'snapshot_tools') -%}
    {%- set literal = adapter.dispatch('snapshot_tools_literal', 'snapshot_tools') -%}
    {%- set meta = adapter.dispatch('snapshot_tools_meta_columns', 'snapshot_tools')(model.config) -%}

    {%- set groups = adapter.dispatch('snapshot_tools_list', 'snapshot_tools')(group_by) -%}
    {%- set columns = column_names(relation) -%}
    {%- if columns and 'fingerprint' not in columns -%}
        {% do exceptions.raise_compiler_error(
            relation ~ " has no column fingerprint. Pass the model that with_fingerprint() makes."
        ) %}
    {%- endif -%}
    {%- do adapter.dispatch('snapshot_tools_reserve', 'snapshot_tools')(
        relation,
        columns,
        ['report_version', 'report_columns', 'report_row_id', 'dbt_group', 'dbt_unique_key', 'dbt_change_type']
        + meta.values() | list
    ) -%}
    {%- for column in columns if '"' in column -%}
        {% do exceptions.raise_compiler_error(
            relation ~ " has a column named " ~ column ~ ", and a dbt snapshot can't store a name with a double quote. "
            ~ "Rename it in a view, and pass that view."
        ) %}
    {%- endfor -%}
    {%- set cells = columns | reject('in', groups + ['fingerprint']) | list -%}
    {%- set stored = column_names(this) if load_relation(this) else [] -%}
    {%- set report_group = hash(quoted(groups)) if groups else "''" -%}

    {%- if not groups and flags.WHICH in ('build', 'snapshot', 'retry') -%}
        {%- if not run_query('select 1 as found from ' ~ relation ~ ' limit 1').rows -%}
            {% do exceptions.warn(relation ~ " is empty, so " ~ model.name ~ " records no new version of it.") %}
        {%- endif -%}
    {%- endif %}

with report as (
    select *, {{ report_group }} as dbt_group from {{ relation }}
),

{% if stored -%}
open_rows as (
    select *, {{ report_group }} as dbt_group
    from {{ this }}
    where {{ adapter.dispatch('snapshot_tools_is_open', 'snapshot_tools')() }}
),

open_versions as (
    select distinct dbt_group, fingerprint, report_version from open_rows
),

{% endif -%}
versioned as (
    {%- if stored %}
    select
        report.*,
        case
            when open_versions.fingerprint = report.fingerprint then open_versions.report_version
            else coalesce(open_versions.report_version, 0) + 1
        end as report_version
    from report
    left join open_versions on report.dbt_group = open_versions.dbt_group
    {%- else %}
    select *, 1 as report_version from report
    {%- endif %}
)

select
    {%- for group in quoted(groups) %}
    {{ group }},
    {%- endfor %}
    {%- for cell in cells %}
    {{ 'cast(' ~ quote(cell) ~ ' as ' ~ dbt.type_string() ~ ')' if cells_as_text else quote(cell) }}
        as {{ quote(same_column(cell, stored) or cell) }},
    {%- endfor %}
    fingerprint,
    report_version,
    cast({{ literal(tojson(cells)) }} as {{ dbt.type_string() }}) as report_columns,
    {{ hash(['dbt_group', 'report_version', 'row_number() over (partition by dbt_group)']) }} as report_row_id
from versioned
{%- if stored %}

union all

-- An empty report is most likely being refilled. Offering its open ids again keeps dbt from closing them.
select
    {%- for group in quoted(groups) %}
    {{ group }},
    {%- endfor %}
    {%- for cell in cells %}
    null,
    {%- endfor %}
    fingerprint,
    report_version,
    report_columns,
    report_row_id
from open_rows
where not exists (select 1 from report where report.dbt_group = open_rows.dbt_group)
{%- endif %}
{% endmacro %}
