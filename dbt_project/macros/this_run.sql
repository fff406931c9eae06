{#-
    The run's clock and settings, as a dictionary. They are not --vars, so that the parsed project never changes between
    runs, and they reach SQL as constants that can prune partitions. The control table serves dbt run by hand.

    A view may read the settings and nothing else here, since it is built again only when they or the code change.
-#}
{% macro this_run() %}
    {% set control = source('control', 'run') %}
    {% if execute %}
        {{ return(fromjson(env_var('WAYBILL_RUN', '') or run_query('select state from ' ~ control).rows[0][0])) }}
    {% endif %}
    {#- While dbt parses there is no connection, and the SQL is thrown away. -#}
    {{ return({
        'run_id': 0, 'now': '1970-01-01 00:00:00', 'today': '1970-01-01', 'published_version': 0, 'batch': 0,
        'timezone': 'UTC', 'billable_events': [], 'repeating_events': [],
        'single_events': [], 'shipment_ids': none, 'carrier_aliases': {}, 'types_priced_alike': [],
        'id_reuse_days': 120, 'books_start': none, 'holdback_minutes': 60, 'checks': {}, 'reconciliation': {},
        'accounts': {}, 'columns': {'events': {}, 'carriers': {}, 'costs': {}}
    }) }}
{% endmacro %}
