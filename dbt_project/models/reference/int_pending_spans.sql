-- One row per stretch of time in which some reference data says otherwise than it did in the published version. The
-- facts in these spans are pending. Each kind of reference data is a list of editions, before and after, and an edition
-- is a subject, a range of time and a mark of its content. Carriers' ranges are in UTC, and the others in local days.
-- depends_on: {{ ref('int_prices') }} {{ ref('int_zones') }} {{ ref('int_charges') }} {{ ref('int_exchange_rates') }}
-- depends_on: {{ source('raw', 'prices') }} {{ source('raw', 'zones') }} {{ source('raw', 'charges') }}
-- depends_on: {{ source('raw', 'exchange_rates') }}
{% set run = this_run() %}
{% set before = published_reference_readings() %}
{% set no_text = as_text('null') %}
{% set subject = 'feed, carrier_id, service, currency, subject' %}

with carriers_before as (
    select * from {{ source('published', 'dim_carrier') }}
    where version = {{ run.published_version }}
),

editions as (
    {%- for side in [-1, 1] %}
    -- A carrier's first version has the key that its facts had without a record.
    select
        {{ side }} as side,
        {{ as_text(text_literal('carriers')) }} as feed,
        carrier_id,
        {{ no_text }} as service,
        {{ no_text }} as currency,
        {{ no_text }} as subject,
        effective_start as starts_at,
        effective_end as ends_at,
        carrier_key as mark,
        0 as reading_id
    from {{ ref('int_carrier_ranges') if side == 1 else 'carriers_before' }}
    where effective_start != {{ start_of_time() }}

    {%- for feed, (of, values) in tariff_feeds().items() if run.get('rating') %}

    union all

    select
        {{ side }} as side,
        '{{ feed }}' as feed,
        carrier_id,
        {{ 'service' if 'service' in of else no_text }} as service,
        {{ no_text }} as currency,
        upper(coalesce({{ of | join(", '') || '/' || coalesce(") }}, '')) as subject,
        cast(valid_from as {{ type_time() }}) as starts_at,
        cast(valid_to as {{ type_time() }}) as ends_at,
        sum({{ row_checksum(values) }} + 1073741824) as mark,
        reading_id
    from {{ candidate_tariff()[feed] if side == 1 else '(' ~ editions_of(feed, before) ~ ')' }} as tariff  -- noqa: AL05
    group by 3, 4, 6, 7, 8, 10
    {%- endfor %}

    {%- if run.get('currencies') %}
    {%- set rates_before = '(' ~ rates_by_day(before, is_one_of('rates.currency', run.currencies)) ~ ')' %}

    union all

    select
        {{ side }} as side,
        'exchange_rates' as feed,
        {{ no_text }} as carrier_id,
        {{ no_text }} as service,
        currency,
        {{ no_text }} as subject,
        cast(day as {{ type_time() }}) as starts_at,
        cast({{ add_days('day', 1) }} as {{ type_time() }}) as ends_at,
        {{ row_checksum(['rate', 'per']) }} + 1073741824 as mark,
        reading_id
    from {{ ref('int_exchange_rates') if side == 1 else rates_before }} as rates  -- noqa: AL05
    {%- endif %}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

-- An edition is counted in at its start and out at its end, so running sums say what stands on each side.
bounds as (
    select
        editions.{{ subject | replace(', ', ', editions.') }},
        case when signs.sign = 1 then editions.starts_at else editions.ends_at end as bound,
        sum(signs.sign * editions.side * editions.mark) as mark,
        sum(case when editions.side = 1 then signs.sign * editions.reading_id else 0 end) as reading_after,
        sum(case when editions.side = -1 then signs.sign * editions.reading_id else 0 end) as reading_before
    from editions
    cross join (
        select 1 as sign
        union all
        select -1 as sign
    ) as signs
    group by 1, 2, 3, 4, 5, 6
),

stretches as (
    select
        {{ subject }},
        bound as starts_at,
        lead(bound) over in_time as ends_at,
        sum(mark) over in_time as difference,
        sum(reading_after) over in_time as reading_after,
        sum(reading_before) over in_time as reading_before
    from bounds
    window in_time as (partition by {{ subject }} order by bound)
),

published_days as (
    select
        cast({{ add_days('min(event_date)', -1) }} as {{ type_time() }}) as starts_at,
        cast({{ add_days('max(event_date)', 2) }} as {{ type_time() }}) as ends_at
    from {{ source('published', 'member_days') }}
),

-- The file that made the difference is the one that stands now, unless that counted before: then one has gone.
blamed as (
    select distinct
        stretches.feed,
        stretches.carrier_id,
        stretches.service,
        stretches.currency,
        stretches.starts_at,
        stretches.ends_at,
        case
            when stretches.reading_before = 0 or (stretches.reading_after != 0 and seen.reading_id is null)
                then stretches.reading_after
            else stretches.reading_before
        end as reading_id
    from stretches
    inner join published_days
        on stretches.starts_at < published_days.ends_at and stretches.ends_at > published_days.starts_at
    left join {{ source('published', 'readings') }} as seen
        on stretches.reading_after = seen.reading_id and seen.is_live
    where stretches.difference != 0
)

select
    blamed.feed,
    blamed.carrier_id,
    blamed.service,
    blamed.currency,
    blamed.starts_at,
    blamed.ends_at,
    files.delivery_id
from blamed
left join {{ source('raw', 'reading_states') }} as files on blamed.reading_id = files.reading_id
