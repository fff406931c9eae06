{#
    Selects one `fingerprint` of a table's column names and rows, whatever the order of the rows.
    With group_by it selects those columns too, and has a row for each of their values.

    Row hashes are added up, in two numbers of 60 bits. A sum needs no sort and no memory, and unlike XOR it
    does not cancel a pair of equal rows. Given `columns`, the relation may also be the name of a CTE.
#}
{% macro fingerprint_table(relation, columns=none, group_by=none) %}
    {%- if not execute -%}
        {% do return('select * from ' ~ relation) %}
    {%- endif -%}
    {%- set as_list = adapter.dispatch('snapshot_tools_list', 'snapshot_tools') -%}
    {%- set quoted = adapter.dispatch('snapshot_tools_quoted', 'snapshot_tools') -%}
    {%- set hash = adapter.dispatch('snapshot_tools_hash', 'snapshot_tools') -%}
    {%- set hex_number = adapter.dispatch('snapshot_tools_hex_number', 'snapshot_tools') -%}

    {%- set groups = as_list(group_by) -%}
    {%- if columns is none -%}
        {%- set all_columns = adapter.dispatch('snapshot_tools_column_names', 'snapshot_tools')(relation) -%}
        {%- set columns = all_columns | reject('in', groups) | list -%}
    {%- elif not columns -%}
        {% do exceptions.raise_compiler_error("columns is empty. Name at least one, or leave the argument out.") %}
    {%- endif -%}
    {%- set columns = as_list(columns) -%}

    {%- set header = [] -%}
    {%- for column in columns -%}
        {%- do header.append('"' ~ column | replace('"', '""') ~ '"') -%}
    {%- endfor %}

select
    {%- for group in quoted(groups) %}
    {{ group }},
    {%- endfor %}
    {{ hash([
        "'" ~ local_md5(header | join(',')) ~ "'",
        'count(*)',
        'sum(' ~ hex_number('dbt_row_hash', 1) ~ ')',
        'sum(' ~ hex_number('dbt_row_hash', 16) ~ ')',
    ]) }} as fingerprint
from (
    select
        {%- for group in quoted(groups) %}
        {{ group }},
        {%- endfor %}
        {{ hash(quoted(columns) or ['null']) }} as dbt_row_hash
    from {{ relation }}
) as hashed_rows
{%- if groups %}
group by {{ quoted(groups) | join(', ') }}
{%- endif %}
{% endmacro %}
