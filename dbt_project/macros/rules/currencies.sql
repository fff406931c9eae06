{#- Amounts in other currencies. Between raw and the published tables, the home's own currency is NULL. -#}

{% macro home_currency() -%}
    {{ text_literal(this_run().get('currency', 'USD')) }}
{%- endmacro %}


{#- The currency of one of a delivered row's amounts. A blank and a 0 have none, and so need no rate. -#}
{% macro foreign_currency(amount, currency) -%}
    case when {{ amount }} != 0 then nullif({{ currency }}, {{ home_currency() }}) end
{%- endmacro %}


{#- `amount * numerator / denominator`, rounded once, to four places. The last two have at most `places`. -#}
{% macro times_ratio(amount, numerator, denominator, places=4, digits=38) -%}
    {%- set dividend = whole(amount, 4) ~ ' * ' ~ whole(numerator, places) -%}
    {{ as_amount(rounded_quotient(dividend, 'nullif(' ~ whole(denominator, places) ~ ', 0)'), digits) }}
{%- endmacro %}


{#- `rates` has been joined to a row of `exchange_rates_by_day`. Without one it is NULL. -#}
{% macro in_home_currency(amount, rates, digits=38) -%}
    {{ times_ratio(amount, rates ~ '.rate', rates ~ '.per', 9, digits) }}
{%- endmacro %}


{#- A query for each day's rate: the latest on or before it, if that is at most seven days old. -#}
{% macro rates_by_day(readings, condition='true') -%}
    select
        stated.currency,
        {{ add_days('stated.rate_date', 'ages.step') }} as day,
        stated.rate,
        stated.per,
        stated.rate_date,
        stated.reading_id,
        stated.line
    from (
        select *, lead(rate_date) over (partition by currency order by rate_date) as next_date
        from (
            select
                rates.currency,
                rates.{{ adapter.quote('date') }} as rate_date,
                rates.rate,
                rates.per,
                rates.reading_id,
                rates.line,
                row_number() over (
                    partition by rates.currency, rates.{{ adapter.quote('date') }} order by readings.delivery_order desc
                ) as place
            from {{ source('raw', 'exchange_rates') }} as rates
            inner join {{ readings }} as readings on rates.reading_id = readings.reading_id
            where rates.reason is null and {{ condition }}
        ) as delivered
        where place = 1
    ) as stated
    cross join ({{ steps(8) }}) as ages
    where coalesce({{ add_days('stated.rate_date', 'ages.step') }} < stated.next_date, true)
{%- endmacro %}


{#- Of a fact: whether this amount does, or else either. -#}
{% macro lacks_its_rate(amount=none) -%}
    ({% for each in ([amount] if amount else amount_columns()) -%}
        {{ each }} is null and original_{{ each }} is not null{{ ' or ' if not loop.last }}
    {%- endfor %})
{%- endmacro %}
