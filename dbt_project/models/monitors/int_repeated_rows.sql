-- One row per unpublished reading, date, carrier and kind of trouble between the rows of one key, for five monitors.
--   duplicate  has the key of an earlier line of its file, or the key and values of a row in an earlier file
--   reverting  repeats an earlier row, has no updated_at, and so wins over the correction that came between
--   collapsed  lost to a row of its own file that has another time and no later updated_at
--   moved      won against a row that is dated months away
--   by_name    won against other values in a file of the same run, only because of the files' names
--   blanking   won, without an amount that another source gave
{% set run = this_run() %}
{% set key = 'shipment_id, event_type, stretch' %}
{% set values = event_values() | join(', ') ~ ', is_void' %}
{% set most_days = run.checks.get('moved_events', {}).get('days', 60) %}

-- A row's `original` is the arrival of the first row with its key and values.
with traced as (
    select
        *,
        min(arrival) over (partition by {{ key }}, {{ values }}) as original,
        arrival > min(arrival) over (partition by {{ key }}, reading_id) as repeats_key_in_file,
        place = min(case when pending_cause is null then place end) over (partition by {{ key }}) as was_winner
    from {{ ref('int_rivals') }}
),

rivals as (
    select
        traced.*,
        readings.source,
        readings.landed_at,
        readings.newest_first,
        {{ business_date('traced.event_timestamp', run) }} as event_date,
        {{ billable('traced.revenue', 'traced.event_type', run) }} as counted_revenue,
        {{ billable('traced.carrier_cost', 'traced.event_type', run) }} as counted_cost,
        lead(traced.original) over best_first as beaten_original,
        first_value(traced.original) over best_first as winning_original
    from traced
    inner join {{ ref('stg_event_readings') }} as readings on traced.reading_id = readings.reading_id
    window best_first as (partition by {{ key }}, traced.is_resent order by traced.place)
),

-- Each row beside its key's winner, where either is new.
pairs as (
    select
        winner.shipment_id,
        winner.carrier_id,
        winner.event_date,
        winner.reading_id,
        loser.reading_id as other_reading_id,
        -- A source that says in which order it writes has chosen the winner, unless the loser had money.
        winner.reading_id = loser.reading_id and winner.ranked_at = loser.ranked_at
        and winner.event_timestamp != loser.event_timestamp and not winner.is_void and not loser.is_void
        and (not winner.newest_first or loser.counted_revenue != 0 or loser.counted_cost != 0) as is_collapsed,
        not winner.is_void and not loser.is_void
        and abs({{ dbt.datediff('loser.event_date', 'winner.event_date', 'day') }}) > {{ most_days }} as is_moved,
        winner.delivery_id != loser.delivery_id and winner.landed_at = loser.landed_at and not loser.is_resent
        and winner.priority = loser.priority and winner.ranked_at = loser.ranked_at
        and winner.original != loser.original as is_by_name,
        winner.source != loser.source and not winner.is_void and not loser.is_void and (
            (winner.counted_revenue is null and loser.counted_revenue != 0)
            or (winner.counted_cost is null and loser.counted_cost != 0)
        ) as is_blanking
    from rivals as winner
    inner join rivals as loser
        on
            winner.shipment_id = loser.shipment_id
            and winner.event_type = loser.event_type
            and winner.stretch = loser.stretch
    where
        winner.place = 1
        and loser.place > 1
        and (loser.pending_cause is not null or (winner.pending_cause is not null and loser.was_winner))
),

unpublished as (
    select
        shipment_id,
        carrier_id,
        event_date,
        reading_id,
        reading_id as other_reading_id,
        -- A source with ignore_resent_rows is known to send its earlier files' rows again.
        repeats_key_in_file or (arrival > original and not ignore_resent_rows) as is_duplicate,
        arrival > original and updated_at is null and not is_resent
        and original = winning_original and original != beaten_original as is_reverting
    from rivals
    where pending_cause is not null
),

-- Joined to the kinds, since Trino would work the rows out again for each that had a select of its own.
troubles as (
    {%- for rows, kinds in [
        ('unpublished', ['duplicate', 'reverting']), ('pairs', ['collapsed', 'moved', 'by_name', 'blanking'])
    ] %}
    select
        kinds.kind,
        found.reading_id,
        found.other_reading_id,
        found.event_date,
        found.carrier_id,
        count(*) as row_count,
        min(found.shipment_id) as shipment_id
    from {{ rows }} as found
    cross join (
        {%- for kind in kinds %}
        select {{ as_text(text_literal(kind)) }} as kind{{ ' union all' if not loop.last }}
        {%- endfor %}
    ) as kinds
    where
        case kinds.kind
            {%- for kind in kinds %}
            when '{{ kind }}' then found.is_{{ kind }}
            {%- endfor %}
        end
    group by kinds.kind, found.reading_id, found.other_reading_id, found.event_date, found.carrier_id
    {{ 'union all' if not loop.last }}
    {%- endfor %}
)

select * from troubles
