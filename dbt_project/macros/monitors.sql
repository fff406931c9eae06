{#- What several monitors share. -#}

{#- `part / whole`, which some engines would cut to a whole number. -#}
{% macro share_of(part, whole) -%}
    cast({{ part }} as {{ type_double() }}) / nullif({{ whole }}, 0)
{%- endmacro %}


{#- Text such as `12 of 80`. -#}
{% macro so_many_of(part, whole) -%}
    {{ as_text(part) }} || ' of ' || {{ as_text(whole) }}
{%- endmacro %}


{#- False for a carrier in the monitor's `ignore_carriers`. -#}
{% macro is_watched(carrier_id, settings) -%}
    {%- if settings.ignore_carriers -%}
        not {{ is_one_of('coalesce(' ~ carrier_id ~ ", '')", settings.ignore_carriers) }}
    {%- else -%}
        true
    {%- endif -%}
{%- endmacro %}


{#- A query for the numbers from 1 to `last`, as the column `step`. -#}
{% macro steps_to(last) -%}
    {%- for step in range(1, last + 1) %}
    select {{ step }} as step{{ ' union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{#- Text such as `1 row` or `12 rows`. -#}
{% macro counted(number, noun) -%}
    {{ as_text(number) }} || case when {{ number }} = 1 then ' {{ noun }}' else ' {{ noun }}s' end
{%- endmacro %}


{#- A query for these names, as the column `name`. Joined to it, rows are read once where each name would read them. -#}
{% macro names_of(names) -%}
    {%- for name in names %}
    select {{ as_text(text_literal(name)) }} as name{{ ' union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{#- The first of some pairs of rows for each kind, two files, types and carriers, with their count and total stake. -#}
{% macro examples_of(pairs) -%}
    {%- set groups = 'kind, delivery_id, other_delivery_id, event_type, other_event_type, carrier_id, other_carrier_id' -%}
    select
        {{ groups }}, shipment_id, line, other_line, event_timestamp, other_timestamp, amount, other_amount,
        pair_count, total_stake
    from (
        select
            *,
            row_number() over (partition by {{ groups }} order by line, other_line, amount desc) as example,
            count(*) over (partition by {{ groups }}) as pair_count,
            sum(stake) over (partition by {{ groups }}) as total_stake
        from {{ pairs }}
    ) as numbered
    where example = 1
{%- endmacro %}
