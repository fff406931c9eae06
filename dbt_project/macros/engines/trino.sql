{#- Trino's spelling of the expressions. -#}

{% macro trino__type_time() %}timestamp(6){% endmacro %}


{% macro trino__add_days(day, days) -%}
    date_add('day', {{ days }}, {{ day }})
{%- endmacro %}


{% macro trino__local_date(utc_time, zone) -%}
    cast(at_timezone(with_timezone({{ utc_time }}, 'UTC'), {{ text_literal(zone) }}) as date)
{%- endmacro %}


{#- date_format would cut the time to milliseconds. -#}
{% macro trino__time_text(utc_time) -%}
    cast(cast({{ utc_time }} as timestamp(6)) as varchar)
{%- endmacro %}


{% macro trino__stable_number(text) -%}
    from_base(substr(to_hex(md5(to_utf8({{ text }}))), 1, 13), 16)
{%- endmacro %}


{% macro trino__row_checksum(columns) -%}
    bitwise_right_shift(from_big_endian_64(xxhash64(to_utf8(concat_ws(',',
        {%- for column in columns %}
        coalesce('"' || replace(cast({{ column }} as varchar), '"', '""') || '"', ''){{ ',' if not loop.last }}
        {%- endfor %}
    )))), 34)
{%- endmacro %}


{% macro trino__json_texts(json) -%}
    cast(json_parse({{ json }}) as array(varchar))
{%- endmacro %}
