{#
    Draws `size` distinct keys: those with the lowest md5 of the seed and the key. The draw depends on nothing
    else, and a larger one contains a smaller. It belongs in a table, so that all its readers see the same draw.
#}
{% macro sample_keys(relation, key, size, seed=0) %}
    {%- if not modules.re.fullmatch('[0-9]+', size | string) -%}
        {% do exceptions.raise_compiler_error("size is " ~ size ~ ". Give a whole number of keys, 0 or more.") %}
    {%- endif -%}
    {%- if not key -%}
        {% do exceptions.raise_compiler_error("key is empty. Name the column to draw, or a list of them.") %}
    {%- endif -%}
    {#- A model's config is only final once the whole project is parsed. -#}
    {%- if execute and model.resource_type == 'model' and config.get('materialized') in ('view', 'ephemeral') -%}
        {% do exceptions.raise_compiler_error(
            model.name ~ " draws a sample and is materialized as " ~ config.get('materialized')
            ~ ", so each reader would draw again, from rows that may have changed. Set materialized='table'."
        ) %}
    {%- endif -%}

    {%- set keys = adapter.dispatch('snapshot_tools_list', 'snapshot_tools')(key) -%}
    {%- set literal = adapter.dispatch('snapshot_tools_literal', 'snapshot_tools') %}

select {{ keys | join(', ') }}
from (
    select
        {{ keys | join(', ') }},
        {{ adapter.dispatch('snapshot_tools_hash', 'snapshot_tools')([literal(seed | string)] + keys) }} as dbt_lot
    from {{ relation }}
    where {{ keys | join(' is not null and ') }} is not null
    group by {{ keys | join(', ') }}
) as lots
-- As a number first, since the order of text depends on the collation.
order by {{ adapter.dispatch('snapshot_tools_hex_number', 'snapshot_tools')('dbt_lot', 1) }}, dbt_lot
limit {{ size }}
{% endmacro %}
