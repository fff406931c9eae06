{#- Snapshots follow the run's clock, which `--now` may have set. -#}
{% macro snapshot_get_time() -%}
    {{ time_literal(this_run().now) }}
{%- endmacro %}


{#-
    dbt's check strategy, with the run in each version's id. dbt makes the id from the key and its stamp, and here a
    record can change under one stamp, or twice on one clock.
-#}
{% macro snapshot_check_by_run_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
    {% set strategy = snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
    {% do strategy.update({'scd_id': snapshot_hash_arguments([config.get('unique_key'), this_run().run_id])}) %}
    {{ return(strategy) }}
{% endmacro %}
