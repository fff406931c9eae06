-- Examples of all that the candidate's rows leave open: int_rival_doubts, and two doubts about its facts.
--   billable_events  a shipment has one amount on two event types, so the price may be printed on every scan
--   old_history      money that is dated long before all else would be booked as an adjustment to a frozen month
{% set run = this_run() %}
{% set change_set = ref('int_shipment_changes') %}
{% set columns = 'shipment_id, event_type, event_timestamp, carrier_id, revenue, original_revenue, currency, '
    ~ 'carrier_cost, original_carrier_cost, cost_currency' %}
{% set revenue, cost = 'coalesce(original_revenue, revenue)', 'coalesce(original_carrier_cost, carrier_cost)' %}
{% set no_number = 'cast(null as ' ~ dbt.type_bigint() ~ ')' %}

with facts as (
    select
        {{ columns }},
        delivery_id,
        line
    from {{ change_set }}
    where sign = 1 and {{ is_one_of('event_type', run.types_priced_alike) }}

    union all

    select
        siblings.{{ columns | replace(', ', ', siblings.') }},
        {{ no_number }} as delivery_id,
        {{ no_number }} as line
    from {{ source('scope', 'siblings') }} as siblings
    left join {{ change_set }} as removed on removed.sign = -1 and {{ same_origin('siblings', 'removed') }}
    where removed.line is null and {{ is_one_of('siblings.event_type', run.types_priced_alike) }}
),

amounts as (
    select
        facts.*,
        measures.name as measure,
        -- A blank carrier may be any other.
        coalesce(facts.carrier_id, min(facts.carrier_id) over (partition by facts.shipment_id)) as likely_carrier_id,
        case when measures.name = 'revenue' then {{ revenue }} else {{ cost }} end as amount,
        case when measures.name = 'revenue' then facts.currency else facts.cost_currency end as amount_currency
    from facts
    cross join ({{ names_of(['revenue', 'carrier_cost']) }}) as measures
),

neighbours as (
    select
        *,
        {%- for column in ['delivery_id', 'line', 'event_type', 'carrier_id'] %}
        lag({{ column }}) over by_time as other_{{ column }},
        {%- endfor %}
        lag(event_timestamp) over by_time as other_timestamp
    from amounts
    where amount != 0
    window by_time as (
        partition by shipment_id, likely_carrier_id, measure, amount, amount_currency
        order by event_timestamp, event_type
    )
),

-- With no row, in place of a NULL, DuckDB does not scan the change set for it.
long_before as (
    select cast({{ dbt.dateadd('month', -1, 'min(event_date)') }} as date) as event_date
    from {{ source('published', 'member_days') }}
    where {{ not run.books_start }} and exists (select 1 from {{ source('finance', 'signoffs') }})
    having count(*) > 0
),

pairs as (
    select
        {{ as_text(text_literal('billable_events')) }} as kind,
        shipment_id,
        delivery_id,
        other_delivery_id,
        line,
        other_line,
        event_type,
        other_event_type,
        carrier_id,
        other_carrier_id,
        event_timestamp,
        other_timestamp,
        amount,
        amount as other_amount,
        amount_currency,
        amount_currency as other_amount_currency,
        abs(amount) as stake,
        amount_currency as stake_currency
    from neighbours
    where event_type != other_event_type and {{ is_one_parcel('other_timestamp', 'event_timestamp', run) }}

    union all

    select
        'old_history' as kind,
        added.shipment_id,
        added.delivery_id,
        added.delivery_id as other_delivery_id,
        added.line,
        added.line as other_line,
        added.event_type,
        added.event_type as other_event_type,
        added.carrier_id,
        added.carrier_id as other_carrier_id,
        added.event_timestamp,
        min(added.event_timestamp) over () as other_timestamp,
        coalesce(nullif({{ revenue }}, 0), {{ cost }}) as amount,
        null as other_amount,
        case when {{ revenue }} != 0 then added.currency else added.cost_currency end as amount_currency,
        {{ as_text('null') }} as other_amount_currency,
        abs(coalesce(added.revenue, 0)) + abs(coalesce(added.carrier_cost, 0)) as stake,
        {{ as_text('null') }} as stake_currency
    from {{ change_set }} as added
    inner join long_before on added.event_date < long_before.event_date
    where added.sign = 1 and ({{ revenue }} != 0 or {{ cost }} != 0)
),

examples as (
    {{ examples_of('pairs') }}
)

select * from examples
union all
select * from {{ ref('int_rival_doubts') }}
