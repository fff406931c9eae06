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
        coalesce({{ carrier_id }}, '') not in (
            {%- for name in settings.ignore_carriers %}{{ text_literal(name) }}{{ ', ' if not loop.last }}{% endfor -%}
        )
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
