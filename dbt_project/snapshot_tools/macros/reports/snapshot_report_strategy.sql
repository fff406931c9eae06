{#
    The snapshot strategy `report`, for the rows of report_snapshot_rows(). A row never changes: a new version
    brings new ids, which dbt inserts, and lacks the old ones, which dbt closes.
#}
{% macro snapshot_report_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
    {% if config.get('unique_key') != 'report_row_id' %}
        {% do exceptions.raise_compiler_error(
            node.name ~ " has the report strategy, so it needs unique_key='report_row_id', "
            ~ "and its select must be report_snapshot_rows(<the report with its fingerprint>)."
        ) %}
    {% endif %}
    {% do return({
        'unique_key': 'report_row_id',
        'updated_at': snapshot_get_time(),
        'row_changed': 'false',
        'scd_id': 'report_row_id',
        'hard_deletes': 'invalidate',
        'invalidate_hard_deletes': true,
    }) %}
{% endmacro %}
