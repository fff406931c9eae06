{#- How matching follows what arrived: int_parcels is kept, and only the shipments that were touched are made again. -#}

{#- What to reconcile. When dbt is run by hand, that is everything. -#}
{% macro finance_request() %}
    {% set run = this_run() %}
    {{ return(run.get('finance') or {
        'version': run.published_version, 'reconciled_version': run.published_version,
        'last_reading_id': 2 ** 31, 'is_afresh': true
    }) }}
{% endmacro %}


{#- int_parcels as the last reconciliation left it, or none where every shipment must be matched. -#}
{% macro kept_parcels() %}
    {% if not finance_request().is_afresh %}
        {{ return(adapter.get_relation(this.database, this.schema, 'int_parcels')) }}
    {% endif %}
    {{ return(none) }}
{% endmacro %}


{#- A condition that skips the readings or dates on which no touched shipment can have a row. Before the first
    reconciliation, `dbt compile` finds no such table to ask, and nothing is skipped. -#}
{% macro within_touched(column) -%}
    {%- if execute and not load_relation(ref('int_touched_shipments')) %}{{ return('true') }}{% endif -%}
    {%- set query = 'select min(first_reading_id), min(first_date), max(last_date) from ' ~ ref('int_touched_shipments') -%}
    {%- set reading, first, last = run_query(query).rows[0] if execute else (none, none, none) -%}
    {%- if column == 'reading_id' and reading is not none -%}
        reading_id >= {{ reading }}
    {%- elif column == 'event_date' and first is not none -%}
        event_date between date '{{ (first | string)[:10] }}' and date '{{ (last | string)[:10] }}'
    {%- else -%}
        false
    {%- endif -%}
{%- endmacro %}


{#- A condition that skips the facts of carriers that no touched line names. A blank one could mean any. -#}
{% macro of_billing_carriers() -%}
    {%- if execute and not load_relation(ref('stg_cost_lines')) %}{{ return('true') }}{% endif -%}
    {%- set query = 'select distinct carrier_id from ' ~ ref('stg_cost_lines') ~ " where shipment_id != ''" -%}
    {%- set carriers = run_query(query).columns[0].values() if execute else [] -%}
    {%- if not carriers or none in carriers -%}
        {{ 'true' if carriers else 'false' }}
    {%- else -%}
        carrier_id in ({% for carrier in carriers %}{{ text_literal(carrier) }}{{ ', ' if not loop.last }}{% endfor %})
    {%- endif -%}
{%- endmacro %}


{#-
    An incremental table whose query gives the touched shipments' rows, perhaps none. They are added before the old
    ones are deleted: without transactions, a build that dies between the two still leaves the next one every shipment.
-#}
{% materialization touched_shipments, default %}
    {% set table = this.incorporate(type='table') %}
    {% if kept_parcels() %}
        {% call statement('main') %}insert into {{ table }} {{ sql }}{% endcall %}
        {% call statement('delete_old_rows') %}
            delete from {{ table }}
            where
                build_id != '{{ invocation_id }}'
                and shipment_id in (select shipment_id from {{ table.incorporate(path={'identifier': 'int_touched_shipments'}) }})
        {% endcall %}
    {% else %}
        {% call statement('main') %}create or replace table {{ table }} as {{ sql }}{% endcall %}
    {% endif %}
    {% do adapter.commit() %}
    {{ return({'relations': [table]}) }}
{% endmaterialization %}
