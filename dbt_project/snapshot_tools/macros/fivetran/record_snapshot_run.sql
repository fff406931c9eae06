{#
    A snapshot's post-hook: adds the run's time to the table <snapshot>__runs, in one statement.
    A run that finds no change leaves no trace in the snapshot itself, yet it must move the cut-off.
#}
{% macro record_snapshot_run() %}
    {% if not execute %}
        {% do return('') %}
    {% endif %}
    {% if model.resource_type != 'snapshot' %}
        {% do exceptions.raise_compiler_error(
            "record_snapshot_run() is a post-hook for snapshots, and " ~ model.name ~ " is not one. "
            ~ "Move it to the snapshot's config."
        ) %}
    {% endif %}

    {% set run_log = adapter.dispatch('snapshot_tools_run_log', 'snapshot_tools')(this) %}
    {% if load_relation(run_log) %}
        insert into {{ run_log }} (run_at)
    {% else %}
        {# The staged model may be built later in this same command, and looks for the table in dbt's cache. #}
        {% do adapter.cache_added(run_log) %}
        create table {{ run_log }} as
    {% endif %}
    select {{ snapshot_get_time() }} as run_at
{% endmacro %}
