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


{#-
    A query for some kinds of int_repeated_rows, by file, date and carrier. Beside each are its file's `path`, the
    `other_path`, how many rows the two have `in_all`, an `example` of a shipment, and whether that `passed`.
-#}
{% macro troubles_of(kinds, check) -%}
    select
        troubles.kind,
        troubles.event_date,
        troubles.carrier_id,
        readings.delivery_id,
        readings.path,
        others.path as other_path,
        sum(troubles.row_count) as value,
        sum(sum(troubles.row_count)) over same_files as in_all,
        min(min(troubles.shipment_id)) over same_files as example,
        sum(sum(troubles.row_count)) over same_files
        <= {{ this_run().checks.get(check, {}).get('threshold', 0) }} as passed
    from {{ ref('int_repeated_rows') }} as troubles
    inner join {{ ref('stg_event_readings') }} as readings on troubles.reading_id = readings.reading_id
    inner join {{ ref('stg_event_readings') }} as others on troubles.other_reading_id = others.reading_id
    where {{ is_one_of('troubles.kind', kinds) }}
    group by troubles.kind, troubles.event_date, troubles.carrier_id, readings.delivery_id, readings.path, others.path
    window same_files as (partition by troubles.kind, readings.delivery_id, others.path)
{%- endmacro %}


{#- Text such as `1 row` or `12 rows`. -#}
{% macro counted(number, noun) -%}
    {{ as_text(number) }} || case when {{ number }} = 1 then ' {{ noun }}' else ' {{ noun }}s' end
{%- endmacro %}
