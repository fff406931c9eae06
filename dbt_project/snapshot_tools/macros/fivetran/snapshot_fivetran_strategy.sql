{#
    The snapshot strategy `fivetran`, for the rows of fivetran_snapshot_rows(). A row has changed when any of the
    table's own columns has, whatever its stamp says. A new column changes only the rows that have a value in it.
#}
{% macro snapshot_fivetran_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
    {% set keys = adapter.dispatch('snapshot_tools_list', 'snapshot_tools')(config.get('unique_key')) %}
    {% set bookkeeping = ['dbt_snapshot_at', 'dbt_changed_at', 'dbt_version_number'] %}
    {% set columns = get_column_schema_from_query(node.compiled_code) %}
    {% if 'dbt_version_number' not in columns | map(attribute='name') | map('lower') %}
        {% do exceptions.raise_compiler_error(
            node.name ~ " has the fivetran strategy, so its select must be fivetran_snapshot_rows(<the table>)."
        ) %}
    {% endif %}
    {% do adapter.dispatch('snapshot_tools_require_key', 'snapshot_tools')(node, keys) %}

    {% set differences = [] %}
    {% if target_exists %}
        {% set stored = adapter.dispatch('snapshot_tools_column_names', 'snapshot_tools')(this) %}
        {% set same_column = adapter.dispatch('snapshot_tools_same_column', 'snapshot_tools') %}
        {% set quote = adapter.dispatch('snapshot_tools_quote', 'snapshot_tools') %}
        {% set json_text = adapter.dispatch('snapshot_tools_json_text', 'snapshot_tools') %}
        {% for column in columns if column.name | lower not in bookkeeping %}
            {% set old = snapshotted_rel ~ '.' ~ quote(column.name) %}
            {% set new = current_rel ~ '.' ~ quote(column.name) %}
            {% if not same_column(column.name, stored) %}
                {% do differences.append(new ~ ' is not null') %}
            {% elif column.dtype | lower == 'json' %}
                {% do differences.append(json_text(old) ~ ' is distinct from ' ~ json_text(new)) %}
            {% else %}
                {% do differences.append(old ~ ' is distinct from ' ~ new) %}
            {% endif %}
        {% endfor %}
    {% endif %}

    {# dbt's own id joins key and time with '|', so two keys or two versions can share one. #}
    {% set hard_deletes = adapter.get_hard_deletes_behavior(config) %}
    {% do return({
        'unique_key': config.get('unique_key'),
        'updated_at': 'dbt_changed_at',
        'row_changed': '(' ~ differences | join('\n or ') ~ ')',
        'scd_id': adapter.dispatch('snapshot_tools_hash', 'snapshot_tools')(keys + ['dbt_version_number']),
        'hard_deletes': hard_deletes,
        'invalidate_hard_deletes': hard_deletes == 'invalidate',
    }) %}
{% endmacro %}


{# dbt accepts a repeated or NULL key, and then adds open rows for it that no later run can repair. #}
{% macro default__snapshot_tools_require_key(node, keys) %}
    {% set faulty_key %}
        select {{ keys | join(', ') }}, count(*) as dbt_rows
        from (
            {{ node.compiled_code }}
        ) as snapshot_rows
        group by {{ range(1, keys | length + 1) | join(', ') }}
        having count(*) > 1{% for key in keys %} or count({{ key }}) = 0{% endfor %}
        limit 1
    {% endset %}
    {% for row in run_query(faulty_key).rows %}
        {% set values = row.values() | list %}
        {% do exceptions.raise_compiler_error(
            node.name ~ " was left as it was: its key (" ~ keys | join(', ') ~ ") is ("
            ~ values[:-1] | join(', ') ~ ") on " ~ values[-1] ~ " row(s), "
            ~ "and must be unique and never NULL. Set unique_key to the table's whole primary key; "
            ~ "in Fivetran's history mode that includes _fivetran_start."
        ) %}
    {% endfor %}
{% endmacro %}
