{#-
    A table that only the load reads. dbt's `table` builds aside and renames twice, for readers that these don't have,
    and that is most of what a small model costs.

    The run names those that add to their rows: a log, and each batch after the first of one that reads `scope`.
-#}
{% materialization work_table, default %}
    {% set existing, table = load_cached_relation(this), this.incorporate(type='table') %}
    {% if existing and not existing.is_table %}{% do adapter.drop_relation(existing) %}{% endif %}
    {{ run_hooks(pre_hooks) }}
    {% call statement('main') %}
        {% if model.name in this_run().adding_to %}
            insert into {{ table }} {{ sql }}
        {% else %}
            {% set clustering = target.type == 'bigquery' and model.config.meta.get('cluster_by') %}
            create or replace table {{ table }} {{ 'cluster by ' ~ clustering | join(', ') if clustering }} as {{ sql }}
        {% endif %}
    {% endcall %}
    {{ run_hooks(post_hooks) }}
    {% do adapter.commit() %}
    {{ return({'relations': [table]}) }}
{% endmaterialization %}


{% materialization change_set, default %}
    {{ return(materialization_work_table_default()) }}
{% endmaterialization %}


{#- On DuckDB the change set is written once, as the files that the log will keep, and the checks read those. -#}
{% materialization change_set, adapter='duckdb' %}
    {% set files = this_run().change_set %}
    {% call statement('main') %}
        copy ({{ sql }}) to {{ files.added.write }} ({{ files.options }});
        copy (from read_parquet({{ files.added.read }}, hive_partitioning = false) where sign = -1)
        to {{ files.removed.write }} ({{ files.options }});
        create or replace view {{ this }} as
        from read_parquet({{ files.added.every }}, hive_partitioning = false) where sign = 1
        union all
        from read_parquet({{ files.removed.every }}, hive_partitioning = false)
    {% endcall %}
    {% do adapter.commit() %}
    {{ return({'relations': [this.incorporate(type='view')]}) }}
{% endmaterialization %}


{#- The tables that readers see are in DuckDB's default schema, where they need no prefix. -#}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ 'main' if custom_schema_name == 'main' else default__generate_schema_name(custom_schema_name, node) }}
{%- endmacro %}
