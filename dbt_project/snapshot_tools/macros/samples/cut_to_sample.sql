{#
    The rows of a relation whose key is in `sample`, each once. `sample` is the drawn keys, or a table already cut
    to them. sample_key names the key's columns there, if they have other names.
#}
{% macro cut_to_sample(relation, sample, key, sample_key=none) %}
    {%- set as_list = adapter.dispatch('snapshot_tools_list', 'snapshot_tools') -%}
    {%- set keys, sample_keys = as_list(key), as_list(sample_key or key) -%}
    {%- if not keys or keys | length != sample_keys | length -%}
        {% do exceptions.raise_compiler_error(
            "key is " ~ keys ~ " and sample_key is " ~ sample_keys ~ ". Name the same number of columns, at least one."
        ) %}
    {%- endif %}

select related.*
from (select * from {{ relation }}) as related
where exists (
    select 1
    from (select * from {{ sample }}) as drawn
    where {% for column in keys -%}
        drawn.{{ sample_keys[loop.index0] }} = related.{{ column }}{{ ' and ' if not loop.last }}
    {%- endfor %}
)
{% endmacro %}
