-- The candidate's change set: one row per fact row that it adds (sign 1) or removes (sign -1), against the published
-- version. Publishing appends it to the log that readers see. A winner with the published values makes no row.
{{ config(
    pre_hook=['{{ rewind_working_fact() }}', '{{ choose_first_key_batch() }}'],
    post_hook='{{ add_other_key_batches(this, model.compiled_code, key_batch_count()) }}'
) }}

{% set run = this_run() %}
{% set fact = working_fact() %}

with winners as (
    select * from {{ ref('int_winners') }}
),

wanted as (
    select
        winners.key_hash,
        winners.shipment_id,
        winners.event_type,
        {%- for column in event_values() %}
        {%- if column in ['revenue', 'carrier_cost'] %}
        {{ billable('winners.' ~ column, 'winners.event_type', run) }} as {{ column }},
        {%- else %}
        winners.{{ column }},
        {%- endif %}
        {%- endfor %}
        winners.reading_id,
        winners.line,
        winners.delivery_id,
        ranges.delivery_id as carrier_delivery_id,
        winners.pending_cause,
        winners.had_row,
        winners.withdrawal_delivery_id,
        winners.is_live,
        winners.is_live and not winners.is_void as is_fact,
        {{ business_date('winners.event_timestamp', run) }} as event_date,
        {{ joined_carrier_key('winners', 'ranges') }} as carrier_key
    from winners
    left join {{ ref('int_carrier_ranges') }} as ranges on {{ in_carrier_range('winners', 'ranges') }}
),

-- Only a key that was delivered before the published version can have a row in it.
known_keys as (
    select key_hash from {{ ref('int_pending_keys') }}
    where
        first_reading_id <= (select max(reading_id) from {{ source('published', 'readings') }})
        and {{ in_key_batch() }}
),

-- With IN for this join, DuckDB expects more of these rows than of the winners, and hashes all the winners.
published as (
    {%- if fact %}
    select fact.* from {{ fact }} as fact
    inner join known_keys on fact.key_hash = known_keys.key_hash
    {%- else %}
    select
        *,
        cast(null as {{ type_time() }}) as restated_at,
        0 as added_version
    from wanted
    where false
    {%- endif %}
),

compared as (
    select
        wanted.*,
        {%- for column in fact_columns() %}
        published.{{ column }} as old_{{ column }},
        {%- endfor %}
        published.key_hash is not null as was_fact,
        (
            wanted.is_fact
            and published.key_hash is not null
            and wanted.event_date = published.event_date
            {%- for column in event_values() %}
            and wanted.{{ column }} is not distinct from published.{{ column }}
            {%- endfor %}
        ) as has_same_values
    from wanted
    left join published
        on
            wanted.key_hash = published.key_hash
            and wanted.shipment_id = published.shipment_id
            and wanted.event_type = published.event_type
),

explained as (
    select
        *,
        case
            when has_same_values then 'carrier_change'
            when is_live and pending_cause = 'arrival'
                then case
                    when not is_fact then 'void'
                    when was_fact or had_row then 'correction'
                    {%- if run.last_published_on %}
                    when event_date < date '{{ run.last_published_on }}' then 'late'
                    {%- endif %}
                    else 'new'
                end
            {%- if not run.last_published_on %}
            when is_fact then 'new'
            {%- endif %}
            when withdrawal_delivery_id is not null then 'withdrawal'
            else 'rebuild'
        end as cause
    from compared
    where (is_fact or was_fact) and not (has_same_values and carrier_key = old_carrier_key)
),

signs as (
    select 1 as sign
    union all
    select -1 as sign
),

signed as (
    select
        {{ run.published_version + 1 }} as version,
        signs.sign,
        explained.cause,
        explained.key_hash,
        explained.shipment_id,
        explained.event_type,
        {%- for column in ['event_date', 'carrier_key'] + event_values() + ['reading_id', 'line'] %}
        case when signs.sign = 1 then explained.{{ column }} else explained.old_{{ column }} end as {{ column }},
        {%- endfor %}
        case
            when signs.sign = -1 then explained.old_restated_at
            when explained.cause != 'new' then {{ time_literal(run.now) }}
        end as restated_at,
        case when signs.sign = 1 then {{ run.published_version + 1 }} else explained.old_added_version end
            as added_version,
        case explained.cause
            when 'withdrawal' then explained.withdrawal_delivery_id
            when 'carrier_change' then coalesce(explained.carrier_delivery_id, explained.delivery_id)
            else explained.delivery_id
        end as delivery_id,
        -- A row that is replaced on its own date and carrier is one changed row there, not two.
        (
            signs.sign = -1
            and explained.is_fact
            and explained.event_date = explained.old_event_date
            and explained.carrier_id is not distinct from explained.old_carrier_id
        ) as is_replaced
    from explained
    cross join signs
    where case when signs.sign = 1 then explained.is_fact else explained.was_fact end
)

select * from signed
{{ stored_in_order(['event_date', 'carrier_id']) }}
