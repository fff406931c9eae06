-- Examples of two rows of one shipment and event type that have two readings. Each chain puts some of the rows in an
-- order, and each row is held against the next:
--   carrier    the rows of a key that name one, by rank
--   revenue    the rows of a key that state it, by rank
--   cost       the same
--   values     the best row that is no repeat of an earlier one, and the repeats of the winner above it, by rank
--   priced     the facts with money, of a type that repeats only by default, by time
--   lone_void  the facts of such a type and the voids that match none, by time
{% set run = this_run() %}
{% set key = key_parts(run) | join(', ') %}
{% set may_be_single = repeats_only_by_default('event_type', run) %}
{% set same_currency = '(neighbours.amount_currency is not distinct from neighbours.other_amount_currency)' %}
{% set beside = [
    'delivery_id', 'line', 'carrier_id', 'event_timestamp', 'amount', 'amount_currency', 'is_void', 'ranked_at',
    'updated_at', 'is_pending'
] %}

with traced as (
    select
        *,
        {{ billable('revenue', 'event_type', run) }} as counted_revenue,
        case when {{ counts('carrier_cost', 'delivered', run) }} then carrier_cost end as counted_cost,
        coalesce(
            {{ billable('nullif(key_revenue, 0)', 'event_type', run) }},
            case when {{ counts('carrier_cost', 'delivered', run) }} then key_carrier_cost end
        ) as key_amount,
        max(pending_cause is not null) over (partition by {{ key }}) as has_pending,
        -- The arrival of the first row that says the same.
        min(arrival) over (
            partition by {{ key }}, {{ event_values() | join(', ') }}, is_void, updated_at, priority
        ) as original
    from {{ ref('int_rivals') }} as delivered  -- noqa: AL05
    where not is_resent
),

rivals as (
    select
        *,
        min(case when arrival = original or updated_at is not null then place end) over same_key as first_news_place,
        max(case when place = 1 then original end) over same_key as winning_original
    from traced
    window same_key as (partition by {{ key }}, stretch)
),

links as (
    select
        chains.name as chain,
        rivals.shipment_id,
        rivals.event_type,
        rivals.carrier_id,
        rivals.event_timestamp,
        rivals.is_void,
        rivals.updated_at,
        rivals.ranked_at,
        rivals.original,
        rivals.place,
        rivals.line,
        case when chains.name in ('priced', 'lone_void') then {{ start_of_time() }} else rivals.stretch end as stretch,
        case
            when chains.name = 'priced' then coalesce(rivals.pending_delivery_id, rivals.delivery_id)
            else rivals.delivery_id
        end as delivery_id,
        rivals.pending_cause is not null
        or (chains.name = 'priced' and rivals.pending_delivery_id is not null) as is_pending,
        case
            when rivals.is_void then null
            when chains.name = 'revenue' then rivals.counted_revenue
            when chains.name = 'cost' then rivals.counted_cost
            when chains.name in ('priced', 'lone_void') then rivals.key_amount
            else coalesce(nullif(rivals.counted_revenue, 0), rivals.counted_cost)
        end as amount,
        case
            when chains.name = 'revenue' then rivals.currency
            when chains.name = 'cost' then rivals.cost_currency
            when chains.name not in ('priced', 'lone_void') and rivals.counted_revenue != 0 then rivals.currency
            when chains.name not in ('priced', 'lone_void') then rivals.cost_currency
            when rivals.key_revenue != 0 then rivals.key_currency
            else rivals.key_cost_currency
        end as amount_currency
    from rivals
    cross join ({{ names_of(['carrier', 'revenue', 'cost', 'values', 'priced', 'lone_void']) }}) as chains
    where
        rivals.has_pending
        and case chains.name
            when 'carrier' then {{ not run.shipment_ids }} and rivals.carrier_id is not null
            when 'revenue' then rivals.counted_revenue is not null and not rivals.is_void
            when 'cost' then rivals.counted_cost is not null and not rivals.is_void
            when 'values'
                then
                    rivals.place = rivals.first_news_place
                    or (rivals.place < rivals.first_news_place and rivals.original = rivals.winning_original)
            when 'priced' then rivals.place = 1 and {{ may_be_single }} and rivals.key_amount != 0
            else rivals.place = 1 and {{ may_be_single }} and not (rivals.is_void and rivals.has_row)
        end
),

neighbours as (
    select
        *,
        {%- for column in beside %}
        lead({{ column }}) over in_order as other_{{ column }},
        {%- endfor %}
        last_value(original) over (
            partition by {{ key }}, chain, stretch order by place asc, event_timestamp desc
            rows between current row and unbounded following
        ) as last_original
    from links
    window in_order as (partition by {{ key }}, chain, stretch order by place asc, event_timestamp desc)
),

readings as (
    select * from {{ ref('stg_event_readings') }}
    where is_live
),

pairs as (
    select
        neighbours.*,
        neighbours.event_type as other_event_type,
        neighbours.other_event_timestamp as other_timestamp,
        case
            when neighbours.chain in ('carrier', 'priced') then abs(coalesce(neighbours.other_amount, 0))
            when {{ same_currency }} then abs(coalesce(neighbours.amount, 0) - coalesce(neighbours.other_amount, 0))
            else abs(coalesce(nullif(neighbours.other_amount, 0), neighbours.amount))
        end as stake,
        case
            when neighbours.other_amount != 0 then neighbours.other_amount_currency
            else neighbours.amount_currency
        end as stake_currency,
        case
            when
                neighbours.chain = 'carrier'
                and neighbours.carrier_id != neighbours.other_carrier_id
                and not neighbours.other_is_void
                and not (files.source = others.source and neighbours.updated_at is not null)
                then 'shared_ids'
            when
                neighbours.chain in ('priced', 'lone_void')
                and (neighbours.chain = 'priced' or neighbours.is_void != neighbours.other_is_void)
                and {{ is_one_parcel('neighbours.other_event_timestamp', 'neighbours.event_timestamp', run) }}
                then 'scan_or_correction'
            -- A landing table's rows are in the order in which they changed.
            when files.origin = 'table' then null
            when
                neighbours.chain = 'values'
                and files.written_ignore_resent_rows is null
                and neighbours.is_pending
                and neighbours.original < files.delivery_order * 4294967296
                and neighbours.original != neighbours.last_original
                then 'resent_rows'
            when
                neighbours.chain not in ('revenue', 'cost')
                or (neighbours.amount = neighbours.other_amount and {{ same_currency }})
                or neighbours.ranked_at != neighbours.other_ranked_at
                then null
            when
                files.delivery_id = others.delivery_id
                and files.written_newest_first is null
                and coalesce(neighbours.updated_at, neighbours.other_updated_at) is null
                then 'line_order'
            when
                files.delivery_id != others.delivery_id
                and files.landed_in = others.landed_in
                and case
                    when files.source = others.source then files.file_order is null and files.priority = others.priority
                    else coalesce(files.written_priority, others.written_priority) is null
                end
                then 'file_order'
        end as kind
    from neighbours
    inner join readings as files on neighbours.delivery_id = files.delivery_id
    inner join readings as others on neighbours.other_delivery_id = others.delivery_id
    where neighbours.is_pending or neighbours.other_is_pending
),

doubted as (
    select * from pairs
    where kind is not null
),

examples as (
    {{ examples_of('doubted') }}
)

select * from examples
