{#
    What the other macros need to know about a relation.

    Macros of this package call each other through adapter.dispatch. That finds them both when the package is
    installed, and when a project lists this folder under macro-paths, where `snapshot_tools.` means nothing.
#}

{# The relation's column names, in order. #}
{% macro default__snapshot_tools_column_names(relation) %}
    {% if relation is string or relation.is_cte %}
        {% do exceptions.raise_compiler_error(
            "snapshot_tools can't list the columns of " ~ relation ~ ". "
            ~ "Pass the ref() or source() of a table or view, not text or an ephemeral model."
        ) %}
    {% endif %}
    {% set names = adapter.get_columns_in_relation(relation) | map(attribute='name') | list %}
    {% if not names and flags.WHICH in ('run', 'build', 'snapshot', 'retry') %}
        {% do exceptions.raise_compiler_error(relation ~ " does not exist. Build it first.") %}
    {% endif %}
    {% do return(names) %}
{% endmacro %}


{# The table of a snapshot's runs, which stands beside the snapshot. #}
{% macro default__snapshot_tools_run_log(snapshot) %}
    {% do return(snapshot.incorporate(path={'identifier': snapshot.identifier ~ '__runs'}, type='table')) %}
{% endmacro %}


{# The config of the snapshot that builds this relation, or none if the project has no such snapshot. #}
{% macro default__snapshot_tools_snapshot_config(relation) %}
    {% for node in graph.get('nodes', {}).values() | selectattr('resource_type', 'equalto', 'snapshot') %}
        {% if (node.database, node.schema, node.alias) == (relation.database, relation.schema, relation.identifier) %}
            {% do return(node.config) %}
        {% endif %}
    {% endfor %}
    {% do return(none) %}
{% endmacro %}


{# dbt's name for each of a snapshot's own columns, mapped to the name that this snapshot gives it. #}
{% macro default__snapshot_tools_meta_columns(snapshot_config) %}
    {% set renamed = (snapshot_config or {}).get('snapshot_meta_column_names') or {} %}
    {% set names = {} %}
    {% for name in ['dbt_valid_from', 'dbt_valid_to', 'dbt_scd_id', 'dbt_updated_at', 'dbt_is_deleted'] %}
        {% do names.update({name: renamed.get(name) or name}) %}
    {% endfor %}
    {% do return(names) %}
{% endmacro %}


{# The condition that a row of the snapshot being built is open. #}
{% macro default__snapshot_tools_is_open() -%}
    {%- set valid_to = adapter.dispatch('snapshot_tools_meta_columns', 'snapshot_tools')(model.config).dbt_valid_to -%}
    {%- set open_end = config.get('dbt_valid_to_current') -%}
    ({{ valid_to }} is null{% if open_end %} or {{ valid_to }} = {{ open_end }}{% endif %})
{%- endmacro %}


{# An argument that is one name, a list of names or none, as a list. #}
{% macro default__snapshot_tools_list(names) %}
    {% do return([names] if names is string else (names or []) | list) %}
{% endmacro %}


{# Column names, quoted, after an optional table alias. #}
{% macro default__snapshot_tools_quoted(names, alias=none) %}
    {% set quote = adapter.dispatch('snapshot_tools_quote', 'snapshot_tools') %}
    {% set quoted = [] %}
    {% for name in names %}
        {% do quoted.append((alias ~ '.' if alias else '') ~ quote(name)) %}
    {% endfor %}
    {% do return(quoted) %}
{% endmacro %}


{# Refuses a relation that already has a column which a macro is about to add. #}
{% macro default__snapshot_tools_reserve(relation, columns, added) %}
    {% for column in columns if column | lower in added %}
        {% do exceptions.raise_compiler_error(
            relation ~ " has a column named " ~ column ~ ", which snapshot_tools needs for its own use. "
            ~ "Rename it in a view, and pass that view."
        ) %}
    {% endfor %}
{% endmacro %}
