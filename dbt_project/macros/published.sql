{% macro published_shipment_changes() %}{{ return(source('published', 'change_log')) }}{% endmacro %}
