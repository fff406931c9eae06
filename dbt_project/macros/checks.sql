{#- As dbt's own, with the rows stored by one statement. It serves Waybill's checks, and not the home's own tests. -#}
{% materialization test, default %}
    {% set table = this.incorporate(type='table') %}
    {% call statement('store') %}create or replace table {{ table }} as {{ sql }}{% endcall %}
    {% do adapter.commit() %}
    {% call statement('main', fetch_result=true, auto_begin=false) %}
        {{ get_test_sql(
            'select * from ' ~ table, config.get('fail_calc'), config.get('warn_if'), config.get('error_if'), none
        ) }}
    {% endcall %}
    {{ return({'relations': [table]}) }}
{% endmaterialization %}
