-- The candidate's change set: one row per fact row that it adds (sign 1) or removes (sign -1), against the published
-- version. Publishing appends it to the log that readers see. A winner with the published values makes no row.
-- depends_on: {{ source('published', 'member_days') }}
{{ config(materialized='change_set') }}

{% set run = this_run() %}
{% set version = run.published_version + 1 %}
{% set values = fact_values() %}
{% set origin = ['reading_id', 'line', 'delivery_id', 'pending_cause', 'last_published_on'] %}
{% set of_a_key = ['is_void', 'stretch', 'last_at', 'had_row', 'has_arrival'] %}
{% set of_a_winner = values + origin + of_a_key + ['takes_the_tariff', 'carrier_delivery_id'] %}
{% set of_a_fact = values + ['reading_id', 'line', 'restated_at', 'added_version'] %}
{% set spans = ref('int_pending_spans') %}
{% set has_same_values -%}
    compared.is_same_event
    and compared.has_same_original_revenue and compared.has_same_revenue
    and compared.has_same_original_carrier_cost and compared.has_same_carrier_cost
{%- endset %}
{% set first_row_cause = "case when event_date < last_published_on then 'late' else 'new' end" %}

with first_rows as (
    select * from ({{ facts_of(ref('stg_first_events'), origin + ['is_live', 'is_void'], run) }}) as facts
    where is_live and not is_void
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

{% if target.type == 'duckdb' %}
-- Nearly all of a backfill is keys whose one row is published as it should be. They are spared the sorting below: first
-- by the sum of each block of lines, then by a hash of each row. Other engines would plan this again for each reader.
{% set block, winners = 'reading_id * 4294967296 + line // 32', ref('int_winners') %}
{% set stamp = 'cast(hash(hash(line, ' ~ values | join(', ') ~ ')) >> 1 as bigint)' %}
{% set lone = facts_of('(from ' ~ winners ~ ' where not is_contested and not is_void)', ['reading_id', 'line'], run) %}
stamps as (
    {%- for sign, rows in [('', '(' ~ lone ~ ')'), ('-', source('scope', 'facts'))] %}
    select
        {{ block }} as block_id,
        {{ sign }}{{ stamp }} as stamp
    from {{ rows }}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

uneven as (
    select block_id from stamps
    group by block_id
    having sum(stamp) != 0
),

{% set is_uneven = block ~ ' in (select uneven.block_id from uneven)' %}
winners as (
    {{ facts_of('(from ' ~ winners ~ ' where is_contested or is_void or ' ~ is_uneven ~ ')', origin + of_a_key, run) }}
),

differing as (
    select
        winners.*,
        facts.reading_id as old_reading_id,
        facts.line as old_line
    from winners
    full join (
        select
            reading_id,
            line,
            hash({{ values | join(', ') }}) as stamp
        from {{ source('scope', 'facts') }}
        where {{ is_uneven }}
    ) as facts on winners.reading_id = facts.reading_id and winners.line = facts.line
    where
        winners.is_void or winners.had_row or winners.has_arrival or winners.line is null
        or (facts.stamp is distinct from hash(winners.{{ values | join(', winners.') }}))
),

{% set winning_rows, old_facts = 'differing where event_type is not null', 'old_facts' %}
old_facts as (
    select facts.{{ of_a_fact | join(', facts.') }} from {{ source('scope', 'facts') }} as facts
    inner join differing on facts.reading_id = differing.old_reading_id and facts.line = differing.old_line
),
{% else %}
{% set winning_rows, old_facts = 'winners', source('scope', 'facts') %}
winners as (
    {{ facts_of(ref('int_winners'), origin + of_a_key, run) }}
),
{% endif %}

wanted as (
    select
        {{ of_a_winner | join(', ') }},
        not is_void as is_fact
    from {{ winning_rows }}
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
    from {{ old_facts }} as facts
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
        {%- for column in of_a_fact %}
        published.{{ column }} as old_{{ column }},
        {%- endfor %}
        coalesce(wanted.is_fact and coalesce(published.is_pair, true), false) as adds,
        published.line is not null as removes,
        coalesce(
            wanted.is_fact
            and published.is_pair
            and wanted.event_date = published.event_date
            {%- for column in event_values() if column not in money_values() %}
            and wanted.{{ column }} is not distinct from published.{{ column }}
            {%- endfor %},
            false
        ) as is_same_event,  -- noqa: disable=LT02
        {%- for amount, currency in amount_columns().items() %}
        (
            wanted.{{ currency }} is not distinct from published.{{ currency }}
            and coalesce(wanted.original_{{ amount }}, wanted.{{ amount }})
            is not distinct from coalesce(published.original_{{ amount }}, published.{{ amount }})
        ) as has_same_original_{{ amount }},
        (wanted.{{ amount }} is not distinct from published.{{ amount }})
            as has_same_{{ amount }}{{ ',' if not loop.last }}
        {%- endfor %}
    from wanted  -- noqa: enable=LT02
    full join published on {{ same_key_parts('wanted', 'published', run) }} and wanted.stretch = published.stretch
),

{% set event_type = 'coalesce(compared.event_type, compared.old_event_type)' %}
changed as (
    select
        compared.*,
        unsettled.withdrawal_delivery_id,
        unsettled.delivery_id as unsettled_delivery_id,
        compared.is_same_event and compared.has_same_original_revenue and (
            compared.has_same_original_carrier_cost
            or (compared.takes_the_tariff and not coalesce(unsettled.bears_on_cost, false))
        ) as is_stated_as_before,
        {{ has_same_values }} as has_same_values,
        compared.pending_cause = 'arrival'
        or (compared.has_arrival and unsettled.delivery_id is null and {{ not run.restate_all }}) as is_by_arrival
    from compared
    left join {{ ref('int_pending_keys') }} as unsettled
        on
            coalesce(compared.shipment_id, compared.old_shipment_id) = unsettled.shipment_id
            and {{ event_type }} = unsettled.event_type
            and {{ scan_time('coalesce(compared.event_timestamp, compared.old_event_timestamp)', event_type, run) }}
            = unsettled.scanned_at
    where
        (compared.adds or compared.removes)
        and not ({{ has_same_values }} and compared.carrier_key = compared.old_carrier_key)
),

{% if run.get('has_spans') and (run.rating or run.currencies) %}
-- For each published date, the last file that has changed a carrier's tariff, for a service or any, or a rate.
moved as (
    select
        days.event_date,
        coalesce(spans.carrier_id, '') as carrier_id,
        coalesce(spans.service, '') as service,
        coalesce(spans.currency, '') as currency,
        max(spans.delivery_id) as delivery_id
    from {{ spans }} as spans
    inner join (select distinct event_date from {{ source('published', 'member_days') }}) as days
        on days.event_date >= cast(spans.starts_at as date) and days.event_date < cast(spans.ends_at as date)
    where spans.feed != 'carriers'
    group by 1, 2, 3, 4
),

{% set causes = {
    'of_service': ['changed.carrier_id', service_key(parcel_terms('changed').service), "''"],
    'of_carrier': ['changed.carrier_id', "''", "''"],
    'of_cost': ["''", "''", 'changed.cost_currency'],
    'of_revenue': ["''", "''", 'changed.currency']
} %}
traced as (
    select
        changed.*,
        case
            when not changed.is_stated_as_before then null
            when not changed.has_same_original_carrier_cost
                then coalesce(of_service.delivery_id, of_carrier.delivery_id)
            when not changed.has_same_carrier_cost then of_cost.delivery_id
            when not changed.has_same_revenue then of_revenue.delivery_id
        end as reference_delivery_id
    from changed
    {%- for name, (carrier_id, service_of, currency) in causes.items() %}
    left join moved as {{ name }}
        on {{ equal_to(name, {
            'event_date': 'changed.event_date', 'carrier_id': carrier_id, 'service': service_of, 'currency': currency
        }) }}
    {%- endfor %}
),
{% else %}
traced as (
    select
        *,
        cast(null as {{ dbt.type_bigint() }}) as reference_delivery_id
    from changed
),
{% endif %}

explained as (
    select
        *,
        case
            when has_same_values then 'carrier_change'
            when reference_delivery_id is not null then 'reference_change'
            when {{ version }} = 1 then 'new'
            when is_by_arrival and not is_fact then 'void'
            when is_by_arrival and (removes or had_row) then 'correction'
            when is_by_arrival then {{ first_row_cause }}
            when withdrawal_delivery_id is not null then 'withdrawal'
            else 'rebuild'
        end as cause
    from traced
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
                when 'reference_change' then explained.reference_delivery_id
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
