{#- The rules that turn a delivered row into a fact row, for the models and for the check that recomputes them. -#}

{% macro business_date(utc_time, run) -%}
    {%- if run.timezone == 'UTC' -%}
        cast({{ utc_time }} as date)
    {%- else -%}
        {{ local_date(utc_time, run.timezone) }}
    {%- endif -%}
{%- endmacro %}


{% macro is_one_of(value, texts) -%}
    {%- for text in texts -%}
        {{ value ~ ' in (' if loop.first else ', ' }}{{ text_literal(text) }}{{ ')' if loop.last }}
    {%- else -%}
        false
    {%- endfor -%}
{%- endmacro %}


{#- Money on an event type that is not billable is ignored. With no list, every type is billable. -#}
{% macro billable(amount, event_type, run) -%}
    {%- if run.billable_events -%}
        case when {{ is_one_of(event_type, run.billable_events) }} then {{ amount }} end
    {%- else -%}
        {{ amount }}
    {%- endif -%}
{%- endmacro %}


{#- Whether one of a delivered row's amounts counts. A carrier's tariff may stand for its other costs. -#}
{% macro counts(amount, event, run) -%}
    {%- set by_tariff = carriers_with_cost_from(['tariff'], run) if amount == 'carrier_cost' else [] -%}
    {{ is_one_of(event ~ '.event_type', run.billable_events) if run.billable_events else 'true' }}
    {%- if by_tariff %}
    and (
        {{ event }}.event_type = {{ text_literal(run.rating.event) }}
        or not {{ is_one_of('coalesce(' ~ event ~ ".carrier_id, '')", by_tariff) }}
    )
    {%- endif -%}
{%- endmacro %}


{% macro carriers_with_cost_from(answers, run) %}
    {% set carriers = [] %}
    {% for carrier, answer in (run.get('cost_from') or {}).items() if answer in answers %}
        {% do carriers.append(carrier) %}
    {% endfor %}
    {{ return(carriers) }}
{% endmacro %}


{#- Whether a row is one that a tariff would price, if it has no cost of its own. -#}
{% macro is_rated(event, run) -%}
    {%- if run.get('rating') -%}
        {{ event }}.event_type = {{ text_literal(run.rating.event) }} and not {{ is_one_of(
            'coalesce(' ~ event ~ ".carrier_id, '')", carriers_with_cost_from(['stated', 'undecided'], run)
        ) }}
    {%- else -%}
        false
    {%- endif -%}
{%- endmacro %}


{#- For a row of the log. -#}
{% macro lacks_a_price(fact, run) -%}
    {%- if run.get('rating') -%}
        {{ fact }}.event_type = {{ text_literal(run.rating.event) }}
        and {{ fact }}.carrier_cost is null and {{ fact }}.cost_currency is null
    {%- else -%}
        false
    {%- endif -%}
{%- endmacro %}


{#- A query for delivered rows with their date, the amounts that count, and whether they take the tariff's cost. -#}
{% macro stated_rows(delivered, carried, run) -%}
    select
        {%- for column in ['shipment_id', 'event_type'] + event_values() + carried if column not in money_values() %}
        events.{{ column }},
        {%- endfor %}
        {%- for amount, currency in amount_columns().items() %}
        case when {{ counts(amount, 'events', run) }} then events.{{ amount }} end as {{ amount }},
        case when {{ counts(amount, 'events', run) }} then events.{{ currency }} end as {{ currency }},
        {%- endfor %}
        {{ business_date('events.event_timestamp', run) }} as event_date,
        {{ is_rated('events', run) }}
        and (events.carrier_cost is null or not ({{ counts('carrier_cost', 'events', run) }})) as takes_the_tariff
    from {{ delivered }} as events
{%- endmacro %}


{#- A query for the parcels of this batch that may want a price. The winners are among them. -#}
{% macro pending_parcels(run) -%}
    {%- for rows in [ref('stg_first_events'), ref('stg_events')] %}
    select * from ({{ stated_rows(rows, ['is_live'], run) }}) as stated
    where is_live and takes_the_tariff
    {{ 'union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{#- Each batch adds what it needs to these tables, so they can have a row twice. -#}
{% macro looked_up(model) -%}
    (select distinct * from {{ ref(model) }})
{%- endmacro %}


{#- The other rows then match nothing, and are spared the arithmetic. -#}
{% macro of_parcels_only(expressions) %}
    {% set guarded = {} %}
    {% for name, expression in expressions.items() %}
        {% do guarded.update({name: 'case when stated.takes_the_tariff then ' ~ expression ~ ' end'}) %}
    {% endfor %}
    {{ return(guarded) }}
{% endmacro %}


{#-
    A query for the facts that delivered rows make: dated, with their carrier's version, priced and converted. It has
    the `fact_values()`, the columns that are `carried`, `takes_the_tariff` and `carrier_delivery_id`.

    A home without [rating] or without foreign money has none of those joins.
-#}
{% macro facts_of(delivered, carried, run) -%}
    {%- set ranges, rates = ref('int_carrier_ranges'), ref('int_exchange_rates') -%}
    {%- set routes, quotes = looked_up('int_routes'), looked_up('int_quotes') -%}
    {%- set kept = ['shipment_id', 'event_type', 'event_date', 'takes_the_tariff']
        + event_values() | reject('in', money_values()) | list + carried -%}
    select
        {%- for amount, currency in amount_columns().items() %}
        {%- if run.get('currencies') %}
        case
            when costed.{{ currency }} is null then costed.{{ amount }}
            else {{ in_home_currency('costed.' ~ amount, amount ~ '_rates', 18) }}
        end as {{ amount }},
        costed.{{ currency }},
        case when costed.{{ currency }} is not null then costed.{{ amount }} end as original_{{ amount }},
        {%- else %}
        costed.{{ amount }},
        {{ as_text('null') }} as {{ currency }},
        case when false then costed.{{ amount }} end as original_{{ amount }},
        {%- endif %}
        {%- endfor %}
        costed.{{ kept | join(', costed.') }},
        {{ joined_carrier_key('costed', 'ranges') }} as carrier_key,
        ranges.delivery_id as carrier_delivery_id
    from (
        {%- if run.get('rating') %}
        {%- set parcel = parcel_terms('stated') %}
        select
            stated.{{ kept | join(', stated.') }},
            stated.revenue,
            stated.currency,
            coalesce(stated.carrier_cost, quotes.tariff_cost) as carrier_cost,
            coalesce(stated.cost_currency, {{ foreign_currency('quotes.tariff_cost', 'quotes.tariff_currency') }})
                as cost_currency
        from ({{ stated_rows(delivered, carried, run) }}) as stated
        left join {{ routes }} as routes on {{ equal_to('routes', of_parcels_only(route_of(parcel))) }}
        left join {{ quotes }} as quotes on {{ equal_to('quotes', of_parcels_only(kind_of(parcel, 'routes'))) }}
        {%- else %}
        {{ stated_rows(delivered, carried, run) }}
        {%- endif %}
    ) as costed
    left join {{ ranges }} as ranges on {{ in_carrier_range('costed', 'ranges') }}
    {%- for amount, currency in amount_columns().items() if run.get('currencies') %}
    left join {{ rates }} as {{ amount }}_rates
        on costed.{{ currency }} = {{ amount }}_rates.currency and costed.event_date = {{ amount }}_rates.day
    {%- endfor %}
{%- endmacro %}


{% macro total(amount) -%}
    cast(coalesce(sum({{ amount }}), 0) as {{ type_total() }})
{%- endmacro %}


{#- The total of rows that have a `sign`. -#}
{% macro net(amount) -%}
    {{ total('case when sign = 1 then ' ~ amount ~ ' else -(' ~ amount ~ ') end') }}
{%- endmacro %}
