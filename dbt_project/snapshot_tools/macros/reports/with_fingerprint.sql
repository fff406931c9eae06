{# Each row of a report with the report's `fingerprint`, from a model made by fingerprint_table(). #}
{% macro with_fingerprint(relation, fingerprint_relation, group_by=none) %}
    {%- if not execute -%}
        {% do return('select * from ' ~ relation) %}
    {%- endif -%}
    {%- set groups = adapter.dispatch('snapshot_tools_list', 'snapshot_tools')(group_by) -%}
    {%- set columns = adapter.dispatch('snapshot_tools_column_names', 'snapshot_tools')(relation) -%}
    {%- set quoted = adapter.dispatch('snapshot_tools_quoted', 'snapshot_tools') -%}
    {%- set hash = adapter.dispatch('snapshot_tools_hash', 'snapshot_tools') -%}
    {%- do adapter.dispatch('snapshot_tools_reserve', 'snapshot_tools')(relation, columns, ['fingerprint']) %}

select
    {%- for column in quoted(columns, 'report') %}
    {{ column }},
    {%- endfor %}
    fingerprints.fingerprint
from (select * from {{ relation }}) as report
{%- if groups %}
-- By hash, so that a NULL group finds its fingerprint too.
inner join (select * from {{ fingerprint_relation }}) as fingerprints
    on {{ hash(quoted(groups, 'report')) }} = {{ hash(quoted(groups, 'fingerprints')) }}
{%- else %}
cross join (select * from {{ fingerprint_relation }}) as fingerprints
{%- endif %}
{% endmacro %}
