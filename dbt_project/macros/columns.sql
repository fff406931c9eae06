{#-
    The fact's columns. Between raw and the published tables a declared column's name has a prefix, so that it can be
    any word: a keyword, or one that a model uses for something else.
-#}

{#- What a carrier says about an event. Two rows of one key that agree on these are the same row. -#}
{% macro event_values() %}
    {% set names = ['event_timestamp', 'carrier_id', 'hub_id'] + money_values() %}
    {% for name in this_run().columns.events %}{% do names.append('declared_' ~ name) %}{% endfor %}
    {{ return(names) }}
{% endmacro %}


{#- A column's name in raw and in the published tables. -#}
{% macro own_name(column) -%}
    {{ adapter.quote(column[9:]) if column.startswith('declared_') else column }}
{%- endmacro %}


{#- Each amount, with the column of its currency. -#}
{% macro amount_columns() %}{{ return({'revenue': 'currency', 'carrier_cost': 'cost_currency'}) }}{% endmacro %}


{% macro money_values() %}
    {{ return(amount_columns().keys() | list + amount_columns().values() | list) }}
{% endmacro %}


{#- In a fact the amounts are the home's. The log has an original and its currency only where that is another. -#}
{% macro fact_values() %}
    {% set originals = ['original_revenue', 'original_carrier_cost'] %}
    {{ return(['shipment_id', 'event_type', 'event_date', 'carrier_key'] + event_values() + originals) }}
{% endmacro %}


{#- The fact's columns as readers see them. The log only marks a restated row: when is when its version was published. -#}
{% macro shown_fact_columns(log, versions) -%}
    {%- for column in ['shipment_id', 'event_type', 'event_timestamp', 'event_date', 'carrier_id', 'carrier_key'] %}
    {{ log }}.{{ column }},
    {%- endfor %}
    {{ log }}.hub_id,
    {{ log }}.revenue,
    {{ log }}.carrier_cost,
    case when {{ log }}.restated_at is not null then {{ versions }}.published_at end as restated_at,
    {%- for amount, currency in amount_columns().items() %}
    coalesce(
        {{ log }}.{{ currency }},
        case when {{ log }}.{{ amount }} is null then coalesce({{ log }}.currency, {{ log }}.cost_currency) end,
        {{ home_currency() }}
    ) as {{ currency }},
    coalesce({{ log }}.original_{{ amount }}, {{ log }}.{{ amount }}) as original_{{ amount }}{{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{% macro shown_declared_columns(relation) -%}
    {%- for name in this_run().columns.events -%}
        , {{ relation }}.declared_{{ name }} as {{ adapter.quote(name) }}
    {%- endfor -%}
{%- endmacro %}


{#- A row of the log is known by where it came from. -#}
{% macro same_origin(left, right) -%}
    {{ left }}.added_version = {{ right }}.added_version
    and {{ left }}.reading_id = {{ right }}.reading_id
    and {{ left }}.line = {{ right }}.line
{%- endmacro %}


{#-
    Grouped, and of the type of `added_version`, so that an engine knows that the join adds no rows, and can leave it
    out where restated_at is not read.
-#}
{% macro publication_times() -%}
    (
        select cast(version as integer) as version, max(published_at) as published_at
        from {{ source('published', 'version_list') }}
        group by 1
    )
{%- endmacro %}
