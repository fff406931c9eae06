{#-
    How matching follows what arrived. int_parcels is a signed log, like the facts', and each build adds what differs
    for the shipments that were touched. That is one statement, and a second would add nothing, so a build may die
    anywhere without a transaction.
-#}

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
    {{ return(none if finance_request().is_afresh else this.incorporate(path={'identifier': 'int_parcels'})) }}
{% endmacro %}


{#- The last build that the model has rows of, or 0 where it starts from nothing. -#}
{% macro last_build() %}
    {{ return((values_of('build', 'select max(build) as build from ' ~ this) if kept_parcels() else []) | sum | int) }}
{% endmacro %}


{#- A condition for the spans of `reading_id`, `build` or `event_date` in which these touched shipments have rows. -#}
{% macro within_touched(span, shipments='true', column=none) -%}
    {%- set spans -%}
        select first_{{ span }}, max(last_{{ span }}) as last_{{ span }} from {{ ref('int_touched_shipments') }}
        where {{ shipments }} and first_{{ span }} is not null group by 1 order by 1
    {%- endset -%}
    {{ in_spans(run_query(spans).rows, column or span) if is_there(ref('int_touched_shipments')) else 'true' }}
{%- endmacro %}


{#- A condition for the carriers that these touched shipments' lines name. A blank one could mean any. -#}
{% macro of_billing_carriers(shipments='true') -%}
    {%- set lines -%}
        select coalesce(carrier_id, '') as carrier_id from {{ ref('stg_cost_lines') }}
        where shipment_id != ''
            and match_key in (select match_key from {{ ref('int_touched_shipments') }} where {{ shipments }})
    {%- endset -%}
    {%- set carriers = values_of('carrier_id', lines) if is_there(ref('stg_cost_lines')) else [''] -%}
    {{ 'true' if '' in carriers else is_one_of('carrier_id', carriers) if carriers else 'false' }}
{%- endmacro %}
