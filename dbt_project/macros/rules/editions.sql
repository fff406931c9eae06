{#-
    Which rows of a tariff stand, and when. The rows of one subject and `valid_from` are an edition. The latest file
    that has it wins, and it stands until the next. `readings` has the files that count, with their `delivery_order`.
-#}

{#- The files of tariffs and rates that the last version has. -#}
{% macro published_reference_readings() -%}
    (
        select listed.*
        from {{ source('published', 'reference_readings') }} as listed
        cross join (select max(version) as version from {{ source('published', 'version_list') }}) as latest
        where listed.added_version <= latest.version and coalesce(listed.removed_version > latest.version, true)
    )
{%- endmacro %}


{#- For each feed of a tariff: what has editions beside the carrier, and what a row of an edition says. -#}
{% macro tariff_feeds() %}
    {{ return({
        'prices': (
            ['service'], ['zone', 'up_to_weight', 'price', 'step_weight', 'step_price', 'volume_divisor', 'currency']
        ),
        'zones': (['origin_from', 'origin_to'], ['destination_from', 'destination_to', 'zone']),
        'charges': (['service', 'charge_code'], ['position', 'kind', 'value', 'only_if'])
    }) }}
{% endmacro %}


{% macro editions_of(feed, readings) -%}
    {%- set subject, values = tariff_feeds()[feed] -%}
    {%- set of_subject = 'partition by carrier_id, upper(' ~ subject | join('), upper(') ~ ')' -%}
    select
        carrier_id,
        {{ (subject + values) | join(', ') }},
        valid_from,
        max(next_from) over ({{ of_subject }}, valid_from) as valid_to,
        reading_id,
        line
    from (
        select
            *,
            coalesce(lead(valid_from) over ({{ of_subject }} order by valid_from), date '9999-12-31') as next_from
        from (
            select *, max(delivery_order) over ({{ of_subject }}, valid_from) as last_order
            from (
                select
                    {{ carrier_of('stated.carrier_id') }} as carrier_id,
                    {%- for column in subject + values %}
                    {%- if column == 'currency' %}
                    coalesce(stated.currency, {{ home_currency() }}) as currency,
                    {%- elif column.startswith(('origin', 'destination')) %}
                    {{ postcode_prefix('stated.' ~ column) }} as {{ column }},
                    {%- else %}
                    stated.{{ column }},
                    {%- endif %}
                    {%- endfor %}
                    coalesce(stated.valid_from, date '1900-01-01') as valid_from,
                    stated.reading_id,
                    stated.line,
                    readings.delivery_order
                from {{ source('raw', feed) }} as stated
                inner join {{ readings }} as readings on stated.reading_id = readings.reading_id
                where stated.reason is null
            ) as delivered
        ) as ordered
        where delivery_order = last_order
    ) as winning
{%- endmacro %}


{% macro is_in_force(edition, day) -%}
    {{ day }} >= {{ edition }}.valid_from and {{ day }} < {{ edition }}.valid_to
{%- endmacro %}
