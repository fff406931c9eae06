-- The candidate's change set: one row per fact row that it adds (sign 1) or removes (sign -1), against the published
-- version. Publishing appends it to the log that readers see. A winner with the published values makes no row.
{{ config(materialized='change_set') }}

{% set run = this_run() %}
{% set version = run.published_version + 1 %}
{% set values = fact_values() %}
{% set first_row_cause = "case when event_date < last_published_on then 'late' else 'new' end" %}

with ranges as (
    select * from {{ ref('int_carrier_ranges') }}
),

first_rows as (
    select
        {{ as_fact('events', 'ranges', run) }},
        events.reading_id,
        events.line,
        events.delivery_id,
        events.pending_cause,
        events.last_published_on
    from {{ ref('stg_first_events') }} as events
    left join ranges on {{ in_carrier_range('events', 'ranges') }}
    where events.is_live and not events.is_void
),

explained_first_rows as (
    select
        *,
        case
            when pending_cause = 'arrival' or {{ version }} = 1 then {{ first_row_cause }}
            else pending_cause
        end as cause
    from first_rows
),

wanted as (
    select
        {{ as_fact('winners', 'ranges', run) }},
        winners.reading_id,
        winners.line,
        winners.delivery_id,
        ranges.delivery_id as carrier_delivery_id,
        winners.pending_cause,
        winners.last_published_on,
        winners.stretch,
        winners.last_at,
        winners.had_row,
        winners.has_arrival,
        not winners.is_void as is_fact
    from {{ ref('int_winners') }} as winners
    left join ranges on {{ in_carrier_range('winners', 'ranges') }}
),

-- A published row belongs to the stretch that it is nearest to. Where stretches have joined, one has several.
placed as (
    select
        facts.*,
        wanted.stretch,
        (
            wanted.is_fact is not null
            {%- for column in event_values() %}
            and facts.{{ column }} is not distinct from wanted.{{ column }}
            {%- endfor %}
        ) as is_the_winner,
        row_number() over (
            partition by facts.added_version, facts.reading_id, facts.line
            order by
                greatest(
                    {{ dbt.datediff('facts.event_timestamp', 'wanted.stretch', 'second') }},
                    {{ dbt.datediff('wanted.last_at', 'facts.event_timestamp', 'second') }}
                ),
                wanted.stretch
        ) as nearness
    from {{ source('scope', 'facts') }} as facts
    left join wanted
        on
            {{ same_key_parts('facts', 'wanted', run) }}
            and {{ scan_time('facts.event_timestamp', 'facts.event_type', run) }}
            = {{ scan_time('wanted.stretch', 'wanted.event_type', run) }}
            and not {{ is_past_the_gap('facts.event_timestamp', 'wanted.stretch', 'facts.event_type', run) }}
            and not {{ is_past_the_gap('wanted.last_at', 'facts.event_timestamp', 'facts.event_type', run) }}
),

published as (
    select
        *,
        row_number() over (
            partition by {{ key_parts(run) | join(', ') }}, stretch order by is_the_winner desc, event_timestamp asc
        ) = 1 as is_pair
    from placed
    where nearness = 1
),

compared as (
    select
        wanted.*,
        {%- for column in values + ['reading_id', 'line', 'restated_at', 'added_version'] %}
        published.{{ column }} as old_{{ column }},
        {%- endfor %}
        coalesce(wanted.is_fact and coalesce(published.is_pair, true), false) as adds,
        published.line is not null as removes,
        coalesce(
            wanted.is_fact
            and published.is_pair
            and wanted.event_date = published.event_date
            {%- for column in event_values() %}
            and wanted.{{ column }} is not distinct from published.{{ column }}
            {%- endfor %},
            false
        ) as has_same_values
    from wanted
    full join published on {{ same_key_parts('wanted', 'published', run) }} and wanted.stretch = published.stretch
),

changed as (
    select
        compared.*,
        unsettled.withdrawal_delivery_id,
        unsettled.delivery_id as unsettled_delivery_id,
        compared.pending_cause = 'arrival'
        or (compared.has_arrival and unsettled.delivery_id is null and {{ not run.restate_all }}) as is_by_arrival
    from compared
    left join {{ ref('int_pending_keys') }} as unsettled
        on
            coalesce(compared.shipment_id, compared.old_shipment_id) = unsettled.shipment_id
            and coalesce(compared.event_type, compared.old_event_type) = unsettled.event_type
    where
        (compared.adds or compared.removes)
        and not (compared.has_same_values and compared.carrier_key = compared.old_carrier_key)
),

explained as (
    select
        *,
        case
            when has_same_values then 'carrier_change'
            when {{ version }} = 1 then 'new'
            when is_by_arrival and not is_fact then 'void'
            when is_by_arrival and (removes or had_row) then 'correction'
            when is_by_arrival then {{ first_row_cause }}
            when withdrawal_delivery_id is not null then 'withdrawal'
            else 'rebuild'
        end as cause
    from changed
),

signs as (
    select 1 as sign
    union all
    select -1 as sign
),

signed as (
    select
        {{ values | join(', ') }},
        reading_id,
        line,
        {{ version }} as added_version,
        case when cause != 'new' then {{ time_literal(run.now) }} end as restated_at,
        1 as sign,
        cause,
        delivery_id,
        false as is_replaced
    from explained_first_rows

    union all

    select
        {%- for column in values + ['reading_id', 'line'] %}
        case when signs.sign = 1 then explained.{{ column }} else explained.old_{{ column }} end as {{ column }},
        {%- endfor %}
        case when signs.sign = 1 then {{ version }} else explained.old_added_version end as added_version,
        case
            when signs.sign = -1 then explained.old_restated_at
            when explained.cause != 'new' then {{ time_literal(run.now) }}
        end as restated_at,
        signs.sign,
        explained.cause,
        coalesce(
            case explained.cause
                when 'withdrawal' then explained.withdrawal_delivery_id
                when 'carrier_change' then explained.carrier_delivery_id
            end,
            explained.delivery_id,
            explained.unsettled_delivery_id
        ) as delivery_id,
        -- A row that is replaced on its own date and carrier is one changed row there, not two.
        (
            signs.sign = -1
            and explained.adds
            and explained.event_date = explained.old_event_date
            and explained.carrier_id is not distinct from explained.old_carrier_id
        ) as is_replaced
    from explained
    cross join signs
    where case when signs.sign = 1 then explained.adds else explained.removes end
)

select
    *,
    {{ version }} as version,
    {{ run.batch }} as batch
from signed
