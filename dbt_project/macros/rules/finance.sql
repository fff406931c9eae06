{#- The rules that several of finance's models share. -#}

{#- A share of an amount's size, rounded to four places so that an amount exactly on the limit is within it. -#}
{% macro part_of(amount, ratio) -%}
    cast(
        round(cast(abs({{ amount }}) as {{ type_double() }}) * {{ '%.15e' % (ratio | float) }}, 4) as {{ type_total() }}
    )
{%- endmacro %}


{#- The greater of the two tolerances. -#}
{% macro tolerance_on(amount, settings) -%}
    greatest(
        cast('{{ '%.4f' % (settings.get('tolerance') | float) }}' as {{ type_total() }}),
        {{ part_of(amount, settings.get('tolerance_ratio')) }}
    )
{%- endmacro %}


{#- The blank carrier equals itself. No id is empty, and every engine can hash this join. -#}
{% macro same_carrier_day(left, right) -%}
    {{ left }}.event_date = {{ right }}.event_date
    and coalesce({{ left }}.carrier_id, '') = coalesce({{ right }}.carrier_id, '')
{%- endmacro %}


{% macro reconciled_version() -%}
    (select coalesce(max(version), 0) from {{ source('finance', 'basis') }})
{%- endmacro %}


{#- Readings of the cost feed that have begun or ceased to count since the last reconciliation. -#}
{% macro pending_cost_readings() -%}
    select readings.reading_id
    from {{ source('raw', 'reading_states') }} as readings
    left join {{ source('finance', 'readings') }} as reconciled on readings.reading_id = reconciled.reading_id
    where readings.feed = 'costs' and readings.is_live != coalesce(reconciled.is_live, false)
{%- endmacro %}


{#- The dates and carriers whose cost lines have changed, or whose facts have where the lines name shipments. -#}
{% macro days_to_compare() -%}
    select event_date, carrier_id
    from {{ source('raw', 'costs') }}
    where reason is null and reading_id in ({{ pending_cost_readings() }})

    union distinct

    select changes.event_date, changes.carrier_id
    from {{ source('change_log', 'changes') }} as changes
    inner join {{ source('finance', 'billed_days') }} as billed on {{ same_carrier_day('changes', 'billed') }}
    where changes.version > {{ reconciled_version() }} and changes.cause != 'carrier_change' and billed.names_shipments
{%- endmacro %}


{#-
    The priced rows of the published version on the dates of `days`. The working copy may hold all, part or none of a
    candidate, so the rows that the candidate removes are taken from its change set. Neither table is ref()ed: the books
    are kept even while no candidate can be built.
-#}
{% macro published_costs(days, version) -%}
    {%- set fact = working_fact() -%}
    {%- set columns = 'event_date, carrier_id, shipment_id, carrier_cost' -%}
    {%- set wanted = 'carrier_cost is not null and event_date in (select event_date from ' ~ days ~ ')' -%}
    {%- if fact -%}
        {%- set candidate = adapter.get_relation(this.database, this.schema, 'shipment_changes') -%}
        select {{ columns }}
        from {{ fact }} as fact
        where
            {{ wanted }}
            and added_version <= {{ version }}
            and not exists (
                select 1 from {{ candidate }} as removed
                where
                    removed.sign = -1
                    and removed.version > {{ version }}
                    and removed.shipment_id = fact.shipment_id
                    and removed.event_type = fact.event_type
            )

        union all

        select {{ columns }}
        from {{ candidate }}
        where {{ wanted }} and sign = -1 and version > {{ version }}
    {%- else -%}
        select event_date, carrier_id, shipment_id, amount as carrier_cost from {{ source('raw', 'costs') }} where false
    {%- endif -%}
{%- endmacro %}
