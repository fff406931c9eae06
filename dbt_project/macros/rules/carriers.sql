{% macro start_of_time() %}{{ time_literal('1900-01-01 00:00:00') }}{% endmacro %}

{% macro end_of_time() %}{{ time_literal('9999-12-31 00:00:00') }}{% endmacro %}


{#-
    A version's key, from its carrier and start alone. The start has a fixed width and comes first, so no two pairs
    make the same text. The blank carrier's key is 0.
-#}
{% macro carrier_key(carrier_id, effective_start) -%}
    coalesce({{ stable_number(time_text(effective_start) ~ ' || ' ~ carrier_id) }}, 0)
{%- endmacro %}


{#- A delivered carrier_id, as readers see it: in the spelling that landed first, or as an alias has it. -#}
{% macro carrier_of(delivered) -%}
    {%- for spelling, carrier_id in this_run().get('carrier_aliases', {}).items() -%}
        {{ 'case ' ~ delivered if loop.first }} when {{ text_literal(spelling) }} then {{ text_literal(carrier_id) }}
        {{- ' else ' ~ delivered ~ ' end' if loop.last }}
    {%- else -%}
        {{ delivered }}
    {%- endfor -%}
{%- endmacro %}


{#- The point-in-time join. Ranges are half-open, so an event exactly on a bound belongs to the later one. -#}
{% macro in_carrier_range(event, version) -%}
    {{ event }}.carrier_id = {{ version }}.carrier_id
    and {{ event }}.event_timestamp >= {{ version }}.effective_start
    and {{ event }}.event_timestamp < {{ version }}.effective_end
{%- endmacro %}


{#- A carrier with no record is inferred, under the key that its first version will take over. -#}
{% macro joined_carrier_key(event, version) -%}
    coalesce({{ version }}.carrier_key, {{ carrier_key(event ~ '.carrier_id', start_of_time()) }})
{%- endmacro %}


{#-
    The Type 2 attributes, Waybill's own and then those that the home declares, as a list of quoted names. A model that
    works on them gives the declared ones a prefix, so that none can clash with a name of its own.
-#}
{% macro carrier_attributes(prefix='') %}
    {% set names = [] %}
    {% for name in ['carrier_name', 'service_level', 'is_deleted'] %}
        {% do names.append(adapter.quote(name)) %}
    {% endfor %}
    {{ return(names + declared_carrier_attributes(prefix)) }}
{% endmacro %}


{% macro declared_carrier_attributes(prefix='') %}
    {% set names = [] %}
    {% for name in this_run().columns.carriers %}
        {% do names.append(adapter.quote(prefix ~ name)) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{% macro differs_from_row_before(columns, window) -%}
    ({% for column in columns %}
        {{ 'or ' if not loop.first }}{{ column }} is distinct from lag({{ column }}) over {{ window }}
    {%- endfor %})
{%- endmacro %}
