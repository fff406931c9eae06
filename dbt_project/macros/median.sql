{#-
    A query for the exact median of `value` in each group, which not every engine has as a function. Each row counts
    `weight` times, and `total_weight` is the group's sum of that.
-#}
{% macro median_by(relation, value, groups, weight='1') -%}
    select
        {{ groups | join(', ') }},
        avg(cast({{ value }} as {{ type_double() }})) as median,
        cast(max(group_weight) as bigint) as total_weight
    from (
        select
            *,
            sum({{ weight }}) over (
                partition by {{ groups | join(', ') }} order by {{ value }}
                rows between unbounded preceding and current row
            ) as weight_so_far,
            sum({{ weight }}) over (partition by {{ groups | join(', ') }}) as group_weight
        from {{ relation }}
    ) as ordered
    where 2 * weight_so_far >= group_weight and 2 * (weight_so_far - {{ weight }}) <= group_weight
    group by {{ groups | join(', ') }}
{%- endmacro %}
