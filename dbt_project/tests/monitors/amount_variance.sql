-- Fails when a carrier's amounts in a new file are many times off their usual size, as with cents for dollars.
-- Usual is the median over its last seven published files, or over the seven before while none is published.
-- Each event type is held against its own past, so that a change in the mix of scans is not taken for one in price.
{% set run = this_run() %}
{% set settings = run.checks.get('amount_variance', {}) %}
{% set kind = 'carrier_id, event_type, measure' %}
{% set pending %}select reading_id from {{ ref('stg_event_readings') }} where pending_cause is not null{% endset %}

with amounts as (
    select
        amounts.reading_id,
        {{ carrier_of('amounts.carrier_id') }} as carrier_id,
        amounts.event_type,
        amounts.measure,
        amounts.priced_rows,
        amounts.median_amount,
        readings.delivery_order,
        case when readings.pending_cause is null then 1 else 0 end as is_published
    from {{ ref('int_delivered_amounts') }} as amounts
    inner join {{ ref('stg_event_readings') }} as readings on amounts.reading_id = readings.reading_id
    where readings.is_live and {{ billable('amounts.priced_rows', 'amounts.event_type', run) }} > 0
),

placed as (
    select
        *,
        row_number() over (partition by {{ kind }} order by is_published desc, delivery_order asc) as place,
        sum(is_published) over (partition by {{ kind }}) as published_places
    from amounts
),

steps as (
    {{ steps_to(7) }}
),

looking_back as (
    select
        placed.*,
        case when placed.published_places > 0 then placed.published_places + 1 else placed.place end - steps.step
            as earlier_place
    from placed
    cross join steps
    where placed.is_published = 0
),

earlier_amounts as (
    select
        looking_back.reading_id,
        placed.carrier_id,
        placed.event_type,
        placed.measure,
        placed.median_amount,
        placed.priced_rows
    from looking_back
    inner join placed
        on
            looking_back.carrier_id = placed.carrier_id
            and looking_back.event_type = placed.event_type
            and looking_back.measure = placed.measure
            and looking_back.earlier_place = placed.place
),

usual as (
    {{ median_by('earlier_amounts', 'median_amount', ['reading_id', kind], weight='priced_rows') }}
),

-- The types' ratios are joined in a geometric mean, by rows.
ratios as (
    select
        amounts.reading_id,
        amounts.carrier_id,
        amounts.measure,
        sum(amounts.priced_rows) as priced_rows,
        sum(amounts.priced_rows * ln(amounts.median_amount / usual.median)) / sum(amounts.priced_rows) as log_ratio
    from amounts
    inner join usual
        on
            amounts.reading_id = usual.reading_id
            and amounts.carrier_id = usual.carrier_id
            and amounts.event_type = usual.event_type
            and amounts.measure = usual.measure
    group by amounts.reading_id, amounts.carrier_id, amounts.measure
    having sum(amounts.priced_rows) >= {{ settings.min_rows or 0 }}
),

measured as (
    select
        *,
        round(exp(abs(log_ratio)), 6) as value,
        round(exp(abs(log_ratio)), 6) < {{ settings.threshold or 0 }} as passed
    from ratios
),

-- Revenue speaks for the carrier, unless only its cost is off.
chosen as (
    select
        *,
        row_number() over (partition by reading_id, carrier_id order by passed asc, measure desc) as choice
    from measured
),

failing_dates as (
    select distinct
        reading_id,
        coalesce({{ carrier_of('carrier_id') }}, '') as carrier_id,
        {{ business_date('event_timestamp', run) }} as event_date
    from {{ source('raw', 'events') }}
    where
        reading_id in ({{ values_of('reading_id', pending) | join(', ') or 0 }})
        and reading_id in (select reading_id from measured where not passed)
        and reason is null
        and (revenue != 0 or carrier_cost != 0)
)

select
    failing_dates.event_date,
    nullif(chosen.carrier_id, '') as carrier_id,
    chosen.value,
    chosen.passed,
    'the median ' || chosen.measure || ' of ' || {{ as_text('chosen.priced_rows') }} || ' rows in ' || readings.path
    || ' is about ' || {{ as_text('cast(round(least(chosen.value, 1e18)) as bigint)') }}
    || case when chosen.log_ratio < 0 then ' times below' else ' times' end || ' the usual' as detail,
    readings.delivery_id
from chosen
inner join {{ ref('stg_event_readings') }} as readings on chosen.reading_id = readings.reading_id
left join failing_dates
    on
        chosen.reading_id = failing_dates.reading_id
        and chosen.carrier_id = failing_dates.carrier_id
        and not chosen.passed
where chosen.choice = 1
