{#
    A snapshot as it stood at a cut-off, holdback_minutes before its last run, with dbt_released_at: the time of the
    run that first showed each version. A key has at most one open version.

    unique_key is a column, an expression or a list of them. holdback_minutes is a number or a SQL expression.
#}
{% macro stage_fivetran_snapshot(relation, unique_key='id', holdback_minutes=60) %}
    {%- if holdback_minutes is none or (holdback_minutes is number and holdback_minutes < 0) -%}
        {% do exceptions.raise_compiler_error("holdback_minutes is " ~ holdback_minutes ~ ". Give 0 or more.") %}
    {%- endif -%}
    {%- if not unique_key -%}
        {% do exceptions.raise_compiler_error("unique_key is empty. Give the snapshot's key: a column or a list.") %}
    {%- endif -%}
    {%- if not execute -%}
        {% do return('select * from ' ~ relation) %}
    {%- endif -%}

    {%- set columns = adapter.dispatch('snapshot_tools_column_names', 'snapshot_tools')(relation) -%}
    {%- if columns and 'dbt_snapshot_at' not in columns | map('lower') -%}
        {% do exceptions.raise_compiler_error(
            relation ~ " has no column dbt_snapshot_at, so nothing says when a version was captured. "
            ~ "Add `{{ snapshot_get_time() }} as dbt_snapshot_at` to the snapshot's select, and run the snapshot."
        ) %}
    {%- endif -%}

    {%- set snapshot_config = adapter.dispatch('snapshot_tools_snapshot_config', 'snapshot_tools')(relation) -%}
    {%- set meta = adapter.dispatch('snapshot_tools_meta_columns', 'snapshot_tools')(snapshot_config) -%}
    {%- set valid_from, valid_to = meta.dbt_valid_from, meta.dbt_valid_to -%}
    {%- set run_log = load_relation(adapter.dispatch('snapshot_tools_run_log', 'snapshot_tools')(relation)) -%}
    {%- set minutes_before = adapter.dispatch('snapshot_tools_minutes_before', 'snapshot_tools') -%}
    {%- if columns and snapshot_config is not none and not run_log -%}
        {% do exceptions.warn(
            relation ~ " has no record of its runs, so its last change stays hidden until another one comes. "
            ~ "Give the snapshot the post-hook record_snapshot_run(), run it, and build " ~ model.name ~ " again."
        ) %}
    {%- endif -%}

    {#- What marks an open version. For another project's snapshot, only the rows can tell. -#}
    {%- if snapshot_config is none -%}
        {%- set open_end = '(select max(' ~ valid_to ~ ') from ' ~ relation
            ~ ' where extract(year from ' ~ valid_to ~ ') = 9999)' -%}
    {%- else -%}
        {%- set open_end = snapshot_config.get('dbt_valid_to_current') or 'null' -%}
    {%- endif -%}

    {#- Stamps can repeat or go back, so the order of capture decides. The rest settles runs that share a time. -#}
    {%- set newest_first -%}
        partition by {{ unique_key if unique_key is string else unique_key | join(', ') }}
            order by
                dbt_is_open desc, dbt_snapshot_at desc nulls last,
                {%- if 'dbt_version_number' in columns | map('lower') %} dbt_version_number desc nulls last,{% endif %}
                dbt_ended_late desc,
                {{ valid_from }} desc nulls last, {{ valid_to }} desc
                {%- if meta.dbt_scd_id | lower in columns | map('lower') %}, {{ meta.dbt_scd_id }}{% endif %}
    {%- endset %}

with versions as (
    select * from {{ relation }}
),

runs as (
    select dbt_snapshot_at as run_at from versions where dbt_snapshot_at is not null
    {%- if run_log %}
    union all
    select run_at from {{ run_log }}
    {%- endif %}
),

cut_offs as (
    select distinct run_at, {{ minutes_before('run_at', holdback_minutes) }} as cut_off from runs
),

-- Cut-offs and stamps on one line, so that one sort finds the first cut-off after each stamp.
timeline as (
    select cut_off as moment, false as is_stamp, run_at from cut_offs
    union all
    select {{ valid_from }}, true, null from versions where {{ valid_from }} is not null group by {{ valid_from }}
),

first_runs as (
    select
        moment,
        is_stamp,
        min(run_at) over (order by moment desc, is_stamp desc rows unbounded preceding) as run_at
    from timeline
),

-- A version is released by the first run that both has it and is past its hold-back.
released as (
    select
        versions.*,
        case
            when first_runs.run_at is null or versions.dbt_snapshot_at > first_runs.run_at
                then versions.dbt_snapshot_at
            else first_runs.run_at
        end as dbt_released_at,
        {% if open_end == 'null' -%}
        versions.{{ valid_to }} is null as dbt_is_open,
        {%- else -%}
        coalesce(versions.{{ valid_to }} = {{ open_end }}, versions.{{ valid_to }} is null) as dbt_is_open,
        {%- endif %}
        coalesce(versions.{{ valid_to }} >= (select max(cut_off) from cut_offs), true) as dbt_ended_late
    from versions
    left join first_runs on versions.{{ valid_from }} = first_runs.moment and first_runs.is_stamp
    where first_runs.run_at is not null or versions.{{ valid_from }} is null
),

ranked as (
    select
        *,
        row_number() over (
            {{ newest_first }}
        ) as dbt_recency
    from released
)

select
    {%- for column in columns %}
    {%- if column | lower == valid_to | lower %}
    case
        when dbt_recency = 1 and dbt_ended_late then {{ open_end }}
        -- dbt leaves both rows open when the source repeats a key.
        when dbt_is_open then coalesce({{ valid_from }}, dbt_snapshot_at)
        else {{ valid_to }}
    end as {{ adapter.quote(column) }},
    {%- else %}
    {{ adapter.quote(column) }},
    {%- endif %}
    {%- endfor %}
    dbt_released_at
from ranked
{% endmacro %}
