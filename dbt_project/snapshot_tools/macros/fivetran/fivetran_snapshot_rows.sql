{#
    The select of a snapshot with the `fivetran` strategy: the table's rows, and
      dbt_snapshot_at     the run's time
      dbt_changed_at      when a version starts if this row makes one; the strategy's dbt_valid_from
      dbt_version_number  1 for a key's first version, and so on
#}
{% macro fivetran_snapshot_rows(relation, stamp='_fivetran_synced') %}
    {%- if not execute -%}
        {% do return('select * from ' ~ relation) %}
    {%- endif -%}
    {%- set keys = adapter.dispatch('snapshot_tools_list', 'snapshot_tools')(config.get('unique_key')) -%}
    {%- set meta = adapter.dispatch('snapshot_tools_meta_columns', 'snapshot_tools')(model.config) -%}
    {%- set as_time = adapter.dispatch('snapshot_tools_snapshot_time', 'snapshot_tools') -%}

    {%- if not load_relation(this) %}
select
    *,
    {{ snapshot_get_time() }} as dbt_snapshot_at,
    coalesce({{ as_time(stamp) }}, {{ snapshot_get_time() }}) as dbt_changed_at,
    cast(1 as {{ dbt.type_bigint() }}) as dbt_version_number
from {{ relation }}
    {%- else %}
with history as (
    select
        {%- for key in keys %}
        {{ key }} as dbt_key_{{ loop.index }},
        {%- endfor %}
        count(*) as dbt_versions,
        max({{ stamp }}) as dbt_last_stamp,
        max({{ as_time(
            'case when ' ~ adapter.dispatch('snapshot_tools_is_open', 'snapshot_tools')()
            ~ ' then ' ~ meta.dbt_valid_from ~ ' else ' ~ meta.dbt_valid_to ~ ' end'
        ) }}) as dbt_last_change
    from {{ this }}
    group by {{ range(1, keys | length + 1) | join(', ') }}
)

select
    synced.*,
    {{ snapshot_get_time() }} as dbt_snapshot_at,
    case
        when dbt_versions is null then coalesce({{ as_time(stamp) }}, {{ snapshot_get_time() }})
        -- A new stamp dates the change, but versions must not overlap.
        when {{ stamp }} > dbt_last_stamp then greatest({{ as_time(stamp) }}, dbt_last_change)
        -- An old stamp says nothing about it: all we know is that it has happened by now.
        else greatest({{ snapshot_get_time() }}, dbt_last_change)
    end as dbt_changed_at,
    coalesce(dbt_versions, 0) + 1 as dbt_version_number
from (select * from {{ relation }}) as synced
left join history
    on {% for key in keys %}({{ key }}) = dbt_key_{{ loop.index }}{{ ' and ' if not loop.last }}{% endfor %}
    {%- endif %}
{% endmacro %}
