{#-
    What one fact is, and which delivered row wins it.

    The rows of a shipment and event type are sorted by time, and cut wherever two neighbours are more than a gap apart.
    Each stretch is one key. Under shipment_ids = "per_carrier", each carrier's rows are sorted apart.
-#}

{% macro single_by_default() %}
    {{ return([
        'created', 'purchased', 'sold', 'shipped', 'picked_up', 'delivered', 'returned', 'cancelled', 'refunded', 'd1'
    ]) }}
{% endmacro %}


{#- Whether each time of an event type is a fact of its own. -#}
{% macro repeats(event_type, run) -%}
    {%- if '*' in run.single_events -%}
        {{ is_one_of(event_type, run.repeating_events) }}
    {%- else -%}
        {%- set unnamed = run.billable_events if '*' in run.repeating_events else single_by_default() -%}
        not {{ is_one_of(event_type, run.single_events + unnamed | reject('in', run.repeating_events) | list) }}
    {%- endif -%}
{%- endmacro %}


{% macro repeats_only_by_default(event_type, run) -%}
    {%- set named = run.single_events + run.repeating_events -%}
    {{ 'false' if '*' in named else 'not ' ~ is_one_of(event_type, named + single_by_default()) }}
{%- endmacro %}


{#- In days. NULL where an id is one parcel for ever. -#}
{% macro parcel_gap(run) -%}
    {{ run.id_reuse_days or 'cast(null as ' ~ dbt.type_int() ~ ')' }}
{%- endmacro %}


{% macro gap_of(event_type, run) -%}
    case when {{ repeats(event_type, run) }} then 0 else {{ parcel_gap(run) }} end
{%- endmacro %}


{#- What the rows of a key have in common, beside their stretch: a list of expressions. -#}
{% macro key_parts(run, relation=none) %}
    {% set of = relation ~ '.' if relation else '' %}
    {% set carrier = ['coalesce(' ~ of ~ "carrier_id, '')"] if run.shipment_ids == 'per_carrier' else [] %}
    {{ return([of ~ 'shipment_id', of ~ 'event_type'] + carrier) }}
{% endmacro %}


{% macro same_key_parts(left, right, run) -%}
    {%- for part in key_parts(run, left) -%}
        {{ ' and ' if not loop.first }}{{ part }} = {{ key_parts(run, right)[loop.index0] }}
    {%- endfor -%}
{%- endmacro %}


{#- A scan's time, and a constant for the other types: an equality that spares a join from pairing all of an id's scans. -#}
{% macro scan_time(time, event_type, run) -%}
    case when {{ repeats(event_type, run) }} then {{ time }} else {{ start_of_time() }} end
{%- endmacro %}


{% macro is_one_parcel(earlier, later, run) -%}
    coalesce({{ later }} <= {{ dbt.dateadd('day', '(' ~ parcel_gap(run) ~ ')', earlier) }}, true)
{%- endmacro %}


{% macro is_past_the_gap(earlier, later, event_type, run) -%}
    coalesce({{ later }} > {{ dbt.dateadd('day', '(' ~ gap_of(event_type, run) ~ ')', earlier) }}, false)
{%- endmacro %}


{#- A query for the usable rows of raw, each with what its reading says of it. -#}
{% macro delivered_rows(events, readings, more=[]) -%}
    select
        events.shipment_id,
        events.event_type,
        {%- for amount, currency in amount_columns().items() %}
        {{ foreign_currency('events.' ~ amount, 'events.currency') }} as {{ currency }},
        {%- endfor %}
        {%- for column in event_values() if column not in amount_columns().values() %}
        {{ carrier_of('events.carrier_id') if column == 'carrier_id' else 'events.' ~ own_name(column) }}
            as {{ column }},
        {%- endfor %}
        events.is_void,
        events.updated_at,
        events.reading_id,
        events.line,
        readings.delivery_id,
        readings.is_live,
        readings.priority,
        readings.ignore_resent_rows,
        {%- for column in more %}
        {{ column }},
        {%- endfor %}
        coalesce(events.updated_at, readings.landed_at) as ranked_at,
        readings.delivery_order * 4294967296
        + case when readings.newest_first then 4294967295 - events.line else events.line end as arrival
    from {{ events }} as events
    inner join {{ readings }} as readings on events.reading_id = readings.reading_id
    where events.reason is null
{%- endmacro %}


{#- A query that gives live delivered rows their `stretch`, the first time in it, and their `place`: 1 wins. -#}
{% macro ranked_rows(delivered) -%}
    {%- set run = this_run() -%}
    {%- set key = key_parts(run) | join(', ') -%}
    {%- set by_time = 'partition by ' ~ key ~ ' order by event_timestamp' -%}
    select
        *,
        row_number() over (
            partition by {{ key }}, stretch
            order by priority desc, is_resent asc, ranked_at desc, arrival desc
        ) as place
    from (
        select
            *,
            max(case
                when earlier_at is null or {{ is_past_the_gap('earlier_at', 'event_timestamp', 'event_type', run) }}
                    then event_timestamp
            end) over ({{ by_time }}) as stretch,
            -- A row that keeps the rank of an earlier one with the same values can never win anything by itself.
            ignore_resent_rows and updated_at is null and row_number() over (
                partition by shipment_id, event_type, {{ event_values() | join(', ') }}, is_void, updated_at, priority
                order by arrival
            ) > 1 as is_resent
        from (
            select *, lag(event_timestamp) over ({{ by_time }}) as earlier_at
            from {{ delivered }}
            where is_live
        ) as in_order
    ) as cut
{%- endmacro %}
