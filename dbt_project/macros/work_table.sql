{#-
    A table that only the load reads. dbt's `table` builds aside and renames twice, for readers that these don't have,
    and that is most of what a small model costs.
-#}
{% materialization work_table, default %}
    {% set existing, table = load_cached_relation(this), this.incorporate(type='table') %}
    {% if existing and not existing.is_table %}{% do adapter.drop_relation(existing) %}{% endif %}
    {{ run_hooks(pre_hooks) }}
    {% call statement('main') %}create or replace table {{ table }} as {{ sql }}{% endcall %}
    {{ run_hooks(post_hooks) }}
    {% do adapter.commit() %}
    {{ return({'relations': [table]}) }}
{% endmaterialization %}
