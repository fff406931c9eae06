{#-
    What one fact is, and which delivered row wins it.

    The rows of a shipment and event type are sorted by time, and cut wherever two neighbours are more than a gap apart.
    Each stretch is one key. With neither repeating_events nor id_reuse_days there is no gap, and so no cut.
-#}

{% macro has_gaps(run) %}{{ return(true if run.repeating_events or run.id_reuse_days else false) }}{% endmacro %}


{#- In days. NULL where an id is one parcel for ever. -#}
{% macro gap_of(event_type, run) -%}
    {%- set otherwise = run.id_reuse_days or 'cast(null as ' ~ dbt.type_int() ~ ')' -%}
    {%- if '*' in run.repeating_events -%}
        {%- set named = run.repeating_events | reject('eq', '*') | list -%}
        {%- set single = run.billable_events | reject('in', named) | list -%}
        case when {{ is_one_of(event_type, single) if single else 'false' }} then {{ otherwise }} else 0 end
    {%- elif run.repeating_events -%}
        case when {{ is_one_of(event_type, run.repeating_events) }} then 0 else {{ otherwise }} end
    {%- else -%}
        {{ otherwise }}
    {%- endif -%}
{%- endmacro %}


{% macro is_past_the_gap(earlier, later, event_type, run) -%}
    coalesce({{ later }} > {{ dbt.dateadd('day', '(' ~ gap_of(event_type, run) ~ ')', earlier) }}, false)
{%- endmacro %}


{#- A query for the usable rows of raw, each with what its reading says of it. -#}
{% macro delivered_rows(events, readings, more=[]) -%}
    select
        events.shipment_id,
        events.event_type,
        {%- for column in event_values() %}
        events.{{ own_name(column) }} as {{ column }},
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
    {%- set by_time = 'partition by shipment_id, event_type order by event_timestamp' -%}
    select
        *,
        row_number() over (
            partition by shipment_id, event_type, stretch
            order by priority desc, is_resent asc, ranked_at desc, arrival desc
        ) as place
    from (
        select
            *,
            {%- if has_gaps(run) %}
            max(case
                when earlier_at is null or {{ is_past_the_gap('earlier_at', 'event_timestamp', 'event_type', run) }}
                    then event_timestamp
            end) over ({{ by_time }}) as stretch,
            {%- else %}
            {{ start_of_time() }} as stretch,
            {%- endif %}
            -- A row that keeps the rank of an earlier one with the same values can never win anything by itself.
            ignore_resent_rows and updated_at is null and row_number() over (
                partition by shipment_id, event_type, {{ event_values() | join(', ') }}, is_void, updated_at, priority
                order by arrival
            ) > 1 as is_resent
        from (
            select *{% if has_gaps(run) %}, lag(event_timestamp) over ({{ by_time }}) as earlier_at{% endif %}
            from {{ delivered }}
            where is_live
        ) as in_order
    ) as cut
{%- endmacro %}
