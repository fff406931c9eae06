{#-
    A backfill of a month compares every row of it with its published self, and DuckDB can't do such wide joins in
    bounded memory. So it does them for one range of key hashes at a time. A night is one batch, and so is a first load,
    since only keys with history are joined. Other engines spread their joins, and always take all keys at once.

    The range is in DuckDB variables, which also reach the views that a query reads. Without them, it is all keys.
-#}

{% macro in_key_batch() -%}
    {%- if target.type == 'duckdb' -%}
        key_hash between coalesce(getvariable('first_key_hash'), 0::ubigint)
        and coalesce(getvariable('last_key_hash'), {{ 2 ** 64 - 1 }}::ubigint)
    {%- else -%}
        true
    {%- endif -%}
{%- endmacro %}


{% macro key_batch_count() %}
    {% set pending, published = ref('int_pending_keys'), source('published', 'readings') %}
    {% if not execute or target.type != 'duckdb' %}{{ return(1) }}{% endif %}
    {% set keys = run_query(
        'select count(*) from ' ~ pending
        ~ ' where is_contested or first_reading_id <= (select max(reading_id) from ' ~ published ~ ')'
    ).rows[0][0] %}
    {{ return(keys | int // this_run().keys_per_batch + 1) }}
{% endmacro %}


{% macro choose_key_batch(batch, count) %}
    {% call statement('choose_key_batch') %}
        set variable first_key_hash = {{ 2 ** 64 * batch // count }}::ubigint;
        set variable last_key_hash = {{ 2 ** 64 * (batch + 1) // count - 1 }}::ubigint
    {% endcall %}
{% endmacro %}


{#- A table model's pre-hook: dbt builds it from the first batch. -#}
{% macro choose_first_key_batch() %}
    {% set count = key_batch_count() %}
    {% if count > 1 %}{% do choose_key_batch(0, count) %}{% endif %}
{% endmacro %}


{#- Its post-hook, which runs before the commit. -#}
{% macro add_other_key_batches(relation, query, count) %}
    {% for batch in range(1, count) %}
        {% do choose_key_batch(batch, count) %}
        {% call statement('add_key_batch') %}insert into {{ relation }} {{ query }}{% endcall %}
        {% if loop.last %}{% do choose_key_batch(0, 1) %}{% endif %}
    {% endfor %}
{% endmacro %}


{#- For a check, which can have no hooks: the distinct rows of its query in all batches. -#}
{% macro in_each_key_batch(query) -%}
    {%- set count = key_batch_count() -%}
    {%- if count == 1 -%}
        {{ query }}
    {%- else -%}
        {%- do choose_key_batch(0, count) -%}
        {%- call statement('first_key_batch') %}create or replace temporary table batches as {{ query }}{% endcall -%}
        {%- do add_other_key_batches('temp.batches', query, count) -%}
        select distinct * from temp.batches
    {%- endif -%}
{%- endmacro %}
