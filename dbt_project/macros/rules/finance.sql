{#- The rules that several of finance's models share. -#}

{#- An amount from the settings. -#}
{% macro amount_literal(value) -%}
    cast('{{ '%.4f' % (value | float) }}' as {{ type_total() }})
{%- endmacro %}


{#- A share of an amount's size, rounded to four places so that an amount exactly on the limit is within it. -#}
{% macro part_of(amount, ratio) -%}
    cast(
        round(cast(abs({{ amount }}) as {{ type_double() }}) * {{ '%.15e' % (ratio | float) }}, 4) as {{ type_total() }}
    )
{%- endmacro %}


{#- The greater of the two tolerances. -#}
{% macro tolerance_on(amount, settings) -%}
    greatest({{ amount_literal(settings.get('tolerance')) }}, {{ part_of(amount, settings.get('tolerance_ratio')) }})
{%- endmacro %}


{#- The blank carrier equals itself. No id is empty, and every engine can hash this join. -#}
{% macro same_carrier(left, right) -%}
    coalesce({{ left }}.carrier_id, '') = coalesce({{ right }}.carrier_id, '')
{%- endmacro %}


{% macro same_carrier_day(left, right) -%}
    {{ left }}.event_date = {{ right }}.event_date and {{ same_carrier(left, right) }}
{%- endmacro %}


{% macro same_parcel(left, right) -%}
    {{ left }}.shipment_id = {{ right }}.shipment_id and {{ same_carrier(left, right) }}
    and {{ left }}.parcel_day = {{ right }}.parcel_day and {{ left }}.belonging = {{ right }}.belonging
{%- endmacro %}


{#-
    What is still to be billed of a row's parcel in int_parcels. Charges under half of its cost are taken for a
    surcharge that came ahead of the freight. A refund is the mirror image, and is billed by credits.
-#}
{% macro accrued_on_parcel() -%}
    case
        when expected > 0 and charges + charges < expected then expected - charges
        when expected < 0 and charges = 0 and credits + credits > expected then expected - credits
        else 0
    end
{%- endmacro %}


{#- It is read from the books and not the settings, which may hold a date that was refused. -#}
{% macro books_start() -%}
    (select coalesce(max(books.starts_on), date '1900-01-01') from {{ source('finance', 'books') }} as books)
{%- endmacro %}


{#- Each `event_date` of a relation, with its period. Only these few rows are joined by range. -#}
{% macro periods_of(relation) -%}
    select
        dates.event_date,
        calendar.period
    from (select distinct event_date from {{ relation }}) as dates
    inner join {{ source('finance', 'calendar') }} as calendar
        on dates.event_date between calendar.start_date and calendar.end_date
{%- endmacro %}


{% macro time_between(earlier, later, unit='day') %}
    {{- return(adapter.dispatch('time_between')(earlier, later, unit)) -}}
{% endmacro %}

{% macro default__time_between(earlier, later, unit) -%}
    date_diff('{{ unit }}', {{ earlier }}, {{ later }})
{%- endmacro %}

{% macro bigquery__time_between(earlier, later, unit) -%}
    date_diff({{ later }}, {{ earlier }}, {{ unit }})
{%- endmacro %}


{#- One row for each `step` from 0 to just under `count`. -#}
{% macro steps(count) %}{{ return(adapter.dispatch('steps')(count)) }}{% endmacro %}

{% macro default__steps(count) -%}
    select cast(numbers.step as integer) as step from range({{ count }}) as numbers (step)
{%- endmacro %}

{% macro trino__steps(count) -%}
    select numbers.step from unnest(sequence(0, {{ count - 1 }})) as numbers (step)
{%- endmacro %}

{% macro bigquery__steps(count) -%}
    select step from unnest(generate_array(0, {{ count - 1 }})) as step
{%- endmacro %}


{#- To follow a select's last column. -#}
{% macro declared_cost_columns(prefix='') -%}
    {% for name in this_run().columns.costs %}, {{ prefix }}{{ adapter.quote(name) }}{% endfor %}
{%- endmacro %}
