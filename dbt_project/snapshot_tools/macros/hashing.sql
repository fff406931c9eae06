{#
    The md5 of several values, which fingerprints, row ids and samples all rest on. Changing it changes every one.

    The hashed text is a CSV line: each value in double quotes with its own quotes doubled, and NULL as nothing.
    No two lists of values give the same line.
#}
{% macro default__snapshot_tools_hash(values) %}
    {% set cells = [] %}
    {% for value in values %}
        {% do cells.append(
            "coalesce('\"' || replace(cast(" ~ value ~ " as " ~ dbt.type_string() ~ "), '\"', '\"\"') || '\"', '')"
        ) %}
    {% endfor %}

    {# Brackets keep the expression shallow. Engines limit its depth, and a wide table would exceed that. #}
    {% set parts = [] %}
    {% for batch in cells | batch(30) %}
        {% do parts.append('(' ~ batch | join("\n            || ',' || ") ~ ')') %}
    {% endfor %}
    {% do return(adapter.dispatch('snapshot_tools_md5', 'snapshot_tools')(parts | join(" || ',' || "))) %}
{% endmacro %}
