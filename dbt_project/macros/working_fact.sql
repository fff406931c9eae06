{#-
    fct_shipments here is the writer's working copy: the published version, with at most one candidate merged in.
    These macros merge a change set into it and take one out again. Every statement can be repeated, and none relies on
    a transaction with another, so a load may stop between any two.
-#}

{% macro fact_columns() %}
    {{ return(
        ['shipment_id', 'event_type', 'event_date', 'carrier_key'] + event_values()
        + ['restated_at', 'key_hash', 'reading_id', 'line', 'added_version']
    ) }}
{% endmacro %}


{#- The working copy, for the model that feeds it and so can't ref() it. None before the first merge. -#}
{% macro working_fact() %}
    {{ return(adapter.get_relation(this.database, this.schema, 'fct_shipments') if execute else none) }}
{% endmacro %}


{#- Put the published version back, before the change set that says how to is replaced. -#}
{% macro rewind_working_fact() %}
    {% set fact = working_fact() %}
    {% if fact and load_relation(this) %}
        {% set published_version = this_run().published_version %}
        {% for dates in date_batches('select * from ' ~ this ~ ' where version > ' ~ published_version) %}
            {% call statement('remove_added_rows') %}
                delete from {{ fact }} where added_version > {{ published_version }} and {{ on_dates(dates) }}
            {% endcall %}

            {% call statement('restore_removed_rows') %}
                insert into {{ fact }} ({{ fact_columns() | join(', ') }})
                with removed as (
                    select * from {{ this }}
                    where sign = -1 and version > {{ published_version }} and {{ on_dates(dates) }}
                ),

                still_there as (
                    select reading_id, line from {{ fact }}
                    where key_hash in (select key_hash from removed) and {{ on_dates(dates) }}
                )

                select distinct {{ fact_columns() | join(', ') }}
                from removed
                where not exists (
                    select 1 from still_there
                    where still_there.reading_id = removed.reading_id and still_there.line = removed.line
                )
            {% endcall %}
        {% endfor %}
    {% endif %}
{% endmacro %}


{#-
    An incremental merge on the natural key that also deletes. The model selects signed rows: -1 removes the key's row
    and 1 adds one. dbt's own strategies would copy the change set to a temporary table first, and can't delete.
-#}
{% materialization signed_merge, default %}
    {% set fact = this.incorporate(type='table') %}
    {% set columns = fact_columns() | join(', ') %}

    {{ run_hooks(pre_hooks) }}

    {#- On other engines it is there already, partitioned and filled with the published version. -#}
    {% if load_relation(this) is none %}
        {% call statement('create') %}
            {{ create_table_as(false, fact, 'select ' ~ columns ~ ' from (' ~ sql ~ ') as signed where false') }}
        {% endcall %}
    {% endif %}

    {#- Takes out what an earlier attempt added. dbt wants one statement named main, and only this one always runs. -#}
    {% call statement('main') %}
        delete from {{ fact }} where added_version > {{ this_run().published_version }}
    {% endcall %}

    {% set removed = 'select * from (' ~ sql ~ ') as signed where sign = -1' %}
    {% for dates in date_batches(removed) %}
        {% call statement('remove') %}
            {{ adapter.dispatch('remove_fact_rows')(fact, removed, dates) }}
        {% endcall %}
    {% endfor %}

    {% set added = 'select * from (' ~ sql ~ ') as signed where sign = 1' %}
    {% for dates in date_batches(added) %}
        {% call statement('add') %}
            insert into {{ fact }} ({{ columns }})
            select {{ columns }} from ({{ added }}) as added where {{ on_dates(dates) }}
        {% endcall %}
    {% endfor %}

    {{ run_hooks(post_hooks) }}
    {% do adapter.commit() %}
    {{ return({'relations': [fact]}) }}
{% endmaterialization %}


{#- A row is known by where it came from. -#}
{% macro duckdb__remove_fact_rows(fact, removed, dates) %}
    delete from {{ fact }} as fact
    using (select key_hash, reading_id, line from ({{ removed }})) as removed
    where fact.key_hash = removed.key_hash and fact.reading_id = removed.reading_id and fact.line = removed.line
{% endmacro %}

{% macro default__remove_fact_rows(fact, removed, dates) %}
    merge into {{ fact }} as fact
    using (select distinct reading_id, line from ({{ removed }}) as signed where {{ on_dates(dates) }}) as removed
        on fact.reading_id = removed.reading_id and fact.line = removed.line and {{ on_dates(dates, 'fact.event_date') }}
    when matched then delete
{% endmacro %}
