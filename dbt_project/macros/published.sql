{#- What readers see now, without the candidate. -#}
{% macro published_facts() %}{{ return(source('published', 'fct_shipments')) }}{% endmacro %}

{% macro published_shipment_changes() %}{{ return(source('published', 'shipment_changes')) }}{% endmacro %}
