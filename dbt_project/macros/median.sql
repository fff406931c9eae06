{#- A query for the exact median of `value` in each group, which not every engine has as a function. -#}
{% macro median_by(relation, value, groups) -%}
    select
        {{ groups | join(', ') }},
        avg(cast({{ value }} as {{ type_double() }})) as median
    from (
        select
            *,
            row_number() over (partition by {{ groups | join(', ') }} order by {{ value }}) as median_place,
            count(*) over (partition by {{ groups | join(', ') }}) as median_count
        from {{ relation }}
    ) as ordered
    where 2 * median_place between median_count and median_count + 2
    group by {{ groups | join(', ') }}
{%- endmacro %}
