{#- What several monitors share. -#}

{#- `part / whole`, which some engines would cut to a whole number. -#}
{% macro share_of(part, whole) -%}
    cast({{ part }} as {{ type_double() }}) / nullif({{ whole }}, 0)
{%- endmacro %}


{#- Text such as `12 of 80`. -#}
{% macro so_many_of(part, whole) -%}
    {{ as_text(part) }} || ' of ' || {{ as_text(whole) }}
{%- endmacro %}


{#- False for a carrier in the monitor's `ignore_carriers`. -#}
{% macro is_watched(carrier_id, settings) -%}
    {%- if settings.ignore_carriers -%}
        not {{ is_one_of('coalesce(' ~ carrier_id ~ ", '')", settings.ignore_carriers) }}
    {%- else -%}
        true
    {%- endif -%}
{%- endmacro %}


{#- A query for the numbers from 1 to `last`, as the column `step`. -#}
{% macro steps_to(last) -%}
    {%- for step in range(1, last + 1) %}
    select {{ step }} as step{{ ' union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{#- Text such as `1 row` or `12 rows`. -#}
{% macro counted(number, noun) -%}
    {{ as_text(number) }} || case when {{ number }} = 1 then ' {{ noun }}' else ' {{ noun }}s' end
{%- endmacro %}


{#- A query for these names, as the column `name`. Joined to it, rows are read once where each name would read them. -#}
{% macro names_of(names) -%}
    {%- for name in names %}
    select {{ as_text(text_literal(name)) }} as name{{ ' union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{#- The first of some pairs of rows for each kind, two files, types, carriers and currencies, with their totals. -#}
{% macro examples_of(pairs) -%}
    {%- set groups -%}
        kind, delivery_id, other_delivery_id, event_type, other_event_type, carrier_id, other_carrier_id,
        amount_currency, other_amount_currency, stake_currency
    {%- endset -%}
    select
        {{ groups }}, shipment_id, line, other_line, event_timestamp, other_timestamp, amount, other_amount,
        pair_count, total_stake
    from (
        select
            *,
            row_number() over (partition by {{ groups }} order by line, other_line, amount desc) as example,
            count(*) over (partition by {{ groups }}) as pair_count,
            sum(stake) over (partition by {{ groups }}) as total_stake
        from {{ pairs }}
    ) as numbered
    where example = 1
{%- endmacro %}


{#-
    The dates that a monitor of lacking amounts must measure: those on which a pending fact lacks one, and those with
    pending facts on which it has failed before. What it found on any other date still stands.
-#}
{% macro dates_to_measure(monitor) %}
    {% set recount, results = ref('int_recount'), source('control', 'check_results') %}
    {% set dates %}
        select event_date from {{ recount }}
        where {{ monitor }} > 0
            or event_date in (select event_date from {{ results }} where check_name = '{{ monitor }}' and not passed)
    {% endset %}
    {{ return(values_of('event_date', dates) if is_there(recount) else []) }}
{% endmacro %}


{#- A query for the facts of some dates that meet a condition, as the candidate would leave them. -#}
{% macro candidate_facts(dates, condition) -%}
    {%- set columns = (fact_values() + ['added_version', 'reading_id', 'line']) | join(', ') -%}
    {%- set change_set, version = ref('int_shipment_changes'), this_run().published_version -%}
    select added.*
    from
    {%- for name, sign in [('added', 1), ('removed', -1)] %}
    {{ 'left join' if loop.last }} (
        select {{ columns }} from {{ source('published', name ~ '_rows') }} as facts
        where {{ on_dates(dates) }} and {{ condition }}
        union all
        select {{ columns }} from {{ change_set }} as facts
        where sign = {{ sign }} and version > {{ version }} and {{ on_dates(dates) }} and {{ condition }}
    ) as {{ name }}
    {%- endfor %}
        on added.event_date = removed.event_date and {{ same_origin('added', 'removed') }}
    where removed.line is null
{%- endmacro %}


{#- A check's rows: those of `findings`, and one that passes for each measured date without any. -#}
{% macro findings_by_date(findings, dates, threshold) -%}
    select
        measured.event_date,
        findings.carrier_id,
        coalesce(findings.value, 0) as value,
        coalesce(findings.value, 0) <= {{ threshold or 0 }} as passed,
        findings.detail
    from (select distinct event_date from {{ ref('int_recount') }} where {{ on_dates(dates) }}) as measured
    left join {{ findings }} as findings on measured.event_date = findings.event_date
{%- endmacro %}
