{# The tests set the clock. #}
{% macro snapshot_get_time() -%}
    (select moment from {{ api.Relation.create(target.database, target.schema, 'clock') }})
{%- endmacro %}


{% macro evaluate(jinja) %}
    {% do render(jinja) %}
{% endmacro %}
