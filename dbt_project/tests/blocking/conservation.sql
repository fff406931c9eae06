-- Fails when a row or an amount was lost, invented or altered between raw and the candidate. It reads raw itself and
-- finds the winners another way than the models do: all delivered rows, less those that another row beats.
{% set run = this_run() %}
{% set compared_columns = ['shipment_id', 'event_type', 'carrier_key'] + event_values() %}
{% set delivered_columns = ['shipment_id', 'event_type', 'is_void', 'updated_at', 'reading_id', 'line']
    + event_values() %}

-- The linter misjudges indents in a set block.
-- noqa: disable=layout.indent
{% set faults %}
with readings as (
    select * from {{ source('raw', 'reading_states') }}
    where feed = 'events'
),

unpublished_readings as (
    select
        readings.*,
        published.reading_id is null and readings.is_live as is_arrival
    from readings
    left join {{ source('published', 'readings') }} as published on readings.reading_id = published.reading_id
    where readings.is_live != coalesce(published.is_live, false)
),

-- Keys with more to them than one new row. Were one missed, its new row would either be one too many here, or stand
-- beside an older fact, which duplicate_keys finds. Only a void row could hide it, so those are looked for in raw.
keys_with_history as (
    select key_hash from {{ ref('int_pending_keys') }}
    where
        (is_contested or first_reading_id not in (select reading_id from unpublished_readings where is_arrival))
        and {{ in_key_batch() }}

    union all

    select key_hash from {{ source('raw', 'events') }}
    where is_void and key_hash in (select key_hash from {{ ref('int_pending_keys') }} where {{ in_key_batch() }})

    union all

    select key_hash from {{ source('raw', 'events') }}
    where reading_id in (select reading_id from unpublished_readings where not is_arrival) and {{ in_key_batch() }}
),

with_history as (
    select
        key_hash,
        {{ delivered_columns | join(', ') }}
    from {{ source('raw', 'events') }}
    where reason is null and key_hash in (select key_hash from keys_with_history)
),

delivered as (
    select {{ delivered_columns | join(', ') }}
    from {{ source('raw', 'events') }}
    where
        reason is null
        and reading_id in (select reading_id from unpublished_readings where is_arrival)
        and {{ in_key_batch() }}

    union all

    select {{ delivered_columns | join(', ') }}
    from with_history
    where reading_id not in (select reading_id from unpublished_readings where is_arrival)
),

repeated_keys as (
    select key_hash from with_history
    group by key_hash
    having count(*) > 1
),

rivals as (
    select
        with_history.*,
        readings.ignore_resent_rows,
        coalesce(with_history.updated_at, readings.landed_at) as ranked_at,
        readings.delivery_order * 4294967296 + with_history.line as arrival
    from with_history
    inner join readings on with_history.reading_id = readings.reading_id
    where
        readings.is_live
        and with_history.key_hash in (select key_hash from repeated_keys)
),

marked as (
    select
        *,
        ignore_resent_rows and updated_at is null and arrival > min(arrival) over (
            partition by shipment_id, event_type, {{ event_values() | join(', ') }}, is_void, updated_at
        ) as is_resent
    from rivals
),

latest as (
    select
        *,
        max(case when not is_resent then ranked_at end) over (partition by shipment_id, event_type) as latest_at
    from marked
),

contest as (
    select
        *,
        max(case when not is_resent and ranked_at = latest_at then arrival end)
            over (partition by shipment_id, event_type) as winning_arrival
    from latest
),

net_rows as (
    select 1 as weight, shipment_id, event_type, {{ event_values() | join(', ') }}
    from delivered
    where not is_void and reading_id in (select reading_id from readings where is_live)

    union all

    select -1 as weight, shipment_id, event_type, {{ event_values() | join(', ') }}
    from contest
    where not is_void and arrival != winning_arrival
),

expected as (
    select
        net_rows.weight,
        net_rows.shipment_id,
        net_rows.event_type,
        {%- for column in event_values() %}
        {%- if column in ['revenue', 'carrier_cost'] %}
        {{ billable('net_rows.' ~ column, 'net_rows.event_type', run) }} as {{ column }},
        {%- else %}
        net_rows.{{ column }},
        {%- endif %}
        {%- endfor %}
        {{ business_date('net_rows.event_timestamp', run) }} as event_date,
        {{ joined_carrier_key('net_rows', 'members') }} as carrier_key
    from net_rows
    left join {{ ref('dim_carrier') }} as members on {{ in_carrier_range('net_rows', 'members') }}
),

touched_facts as (
    select event_date, {{ compared_columns | join(', ') }}
    from {{ ref('fct_shipments') }}
    where added_version > {{ run.published_version }} and {{ in_key_batch() }}

    union all

    select event_date, {{ compared_columns | join(', ') }}
    from {{ ref('fct_shipments') }}
    where added_version <= {{ run.published_version }} and key_hash in (select key_hash from keys_with_history)
),

-- Within each comparison, the terms of a date and carrier must add up to nothing.
terms as (
    select
        'the touched keys differ from raw' as comparison,
        event_date,
        carrier_id,
        -sum(weight) as row_count,
        -{{ total('case when weight = 1 then revenue else -revenue end') }} as revenue,
        -{{ total('case when weight = 1 then carrier_cost else -carrier_cost end') }} as carrier_cost,
        -sum(weight * {{ row_checksum(compared_columns) }}) as checksum
    from expected
    group by event_date, carrier_id

    union all

    select
        'the touched keys differ from raw' as comparison,
        event_date,
        carrier_id,
        count(*) as row_count,
        {{ total('revenue') }} as revenue,
        {{ total('carrier_cost') }} as carrier_cost,
        sum({{ row_checksum(compared_columns) }}) as checksum
    from touched_facts
    group by event_date, carrier_id

    union all

    select
        'the day differs from its published totals plus its changes' as comparison,
        event_date,
        carrier_id,
        row_count,
        revenue,
        carrier_cost,
        0 as checksum
    from {{ ref('int_member_days') }}

    union all

    select
        'the day differs from its published totals plus its changes' as comparison,
        event_date,
        carrier_id,
        -row_count as row_count,
        -revenue as revenue,
        -carrier_cost as carrier_cost,
        0 as checksum
    from {{ source('published', 'member_days') }}

    union all

    select
        'the day differs from its published totals plus its changes' as comparison,
        event_date,
        carrier_id,
        -row_delta as row_count,
        -revenue_delta as revenue,
        -cost_delta as carrier_cost,
        0 as checksum
    from {{ ref('changes') }}
    where version > {{ run.published_version }}
),

differences as (
    select
        terms.comparison,
        terms.event_date,
        terms.carrier_id,
        sum(terms.row_count) as row_count,
        sum(terms.revenue) as revenue,
        sum(terms.carrier_cost) as carrier_cost
    from terms
    group by terms.comparison, terms.event_date, terms.carrier_id
    having
        sum(terms.row_count) != 0 or sum(terms.revenue) != 0 or sum(terms.carrier_cost) != 0 or sum(terms.checksum) != 0
),

kept as (
    select
        reading_id,
        count(*) as row_count
    from {{ source('raw', 'events') }}
    where reason is null and reading_id in (select reading_id from unpublished_readings)
    group by reading_id
)

select
    event_date,
    carrier_id,
    row_count as value,
    false as passed,
    comparison || ': rows are off by ' || {{ as_text('row_count') }} || ', revenue by ' || {{ as_text('revenue') }}
    || ' and cost by ' || {{ as_text('carrier_cost') }} as detail
from differences

union all

select
    null as event_date,
    null as carrier_id,
    readings.rows_usable - coalesce(kept.row_count, 0) as value,
    false as passed,
    readings.path || ' had ' || {{ as_text('readings.rows_usable') }} || ' usable rows, and '
    || {{ as_text('coalesce(kept.row_count, 0)') }} || ' are in raw' as detail
from unpublished_readings as readings
left join kept on readings.reading_id = kept.reading_id
where readings.rows_usable != coalesce(kept.row_count, 0)
{% endset %}

{{ in_each_key_batch(faults) }}
