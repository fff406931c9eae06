{# Each difference between engines. The defaults suit DuckDB. #}

{% macro default__snapshot_tools_minutes_before(moment, minutes) -%}
    {{ moment }} - ({{ minutes }}) * interval '1' minute
{%- endmacro %}

{# The operator takes a DATETIME too, for a project whose clock is one. #}
{% macro bigquery__snapshot_tools_minutes_before(moment, minutes) -%}
    {{ moment }} - interval ({{ minutes }}) minute
{%- endmacro %}


{# A timestamp in the type that snapshot_get_time() has. #}
{% macro default__snapshot_tools_snapshot_time(moment) -%}
    cast({{ moment }} as timestamp)
{%- endmacro %}

{% macro trino__snapshot_tools_snapshot_time(moment) -%}
    cast({{ moment }} as timestamp(6) with time zone)
{%- endmacro %}


{# The md5 of a text's UTF-8 bytes, as 32 lower-case hexadecimal digits. #}
{% macro default__snapshot_tools_md5(text) -%}
    md5({{ text }})
{%- endmacro %}

{% macro trino__snapshot_tools_md5(text) -%}
    lower(to_hex(md5(to_utf8({{ text }}))))
{%- endmacro %}

{% macro bigquery__snapshot_tools_md5(text) -%}
    to_hex(md5({{ text }}))
{%- endmacro %}


{# 15 hexadecimal digits from position `start`, as a number whose sums are exact and don't overflow. #}
{% macro default__snapshot_tools_hex_number(digits, start) -%}
    cast('0x' || substr({{ digits }}, {{ start }}, 15) as bigint)
{%- endmacro %}

{% macro postgres__snapshot_tools_hex_number(digits, start) -%}
    cast(cast('x' || substr({{ digits }}, {{ start }}, 15) as bit(60)) as bigint)
{%- endmacro %}

{% macro trino__snapshot_tools_hex_number(digits, start) -%}
    cast(from_base(substr({{ digits }}, {{ start }}, 15), 16) as decimal(38, 0))
{%- endmacro %}

{% macro bigquery__snapshot_tools_hex_number(digits, start) -%}
    cast(cast('0x' || substr({{ digits }}, {{ start }}, 15) as int64) as numeric)
{%- endmacro %}


{# A JSON value as text. Not every engine can compare JSON. #}
{% macro default__snapshot_tools_json_text(value) -%}
    cast({{ value }} as {{ dbt.type_string() }})
{%- endmacro %}

{% macro trino__snapshot_tools_json_text(value) -%}
    json_format({{ value }})
{%- endmacro %}

{% macro bigquery__snapshot_tools_json_text(value) -%}
    to_json_string({{ value }})
{%- endmacro %}


{# Any text as a SQL literal. #}
{% macro default__snapshot_tools_literal(text) -%}
    '{{ text | replace("'", "''") }}'
{%- endmacro %}

{% macro bigquery__snapshot_tools_literal(text) -%}
    '{{ text | replace('\\', '\\\\') | replace("'", "\\'") | replace('\n', '\\n') | replace('\r', '\\r') }}'
{%- endmacro %}


{# Any column name as an identifier. adapter.quote does not escape a quote inside the name. #}
{% macro default__snapshot_tools_quote(name) -%}
    "{{ name | replace('"', '""') }}"
{%- endmacro %}

{% macro bigquery__snapshot_tools_quote(name) -%}
    {{ adapter.quote(name) }}
{%- endmacro %}


{# The one among `names` that the engine takes for the same column as `name`, or none. #}
{% macro default__snapshot_tools_same_column(name, names) %}
    {% for other in names if other | lower == name | lower %}
        {% do return(other) %}
    {% endfor %}
    {% do return(none) %}
{% endmacro %}

{% macro postgres__snapshot_tools_same_column(name, names) %}
    {% do return(name if name in names else none) %}
{% endmacro %}
