-- Fails when many of a carrier's shipments carry one amount on several event types. The carrier prints the price on
-- every scan, and revenue counts it each time until billable_events names the one that counts.
-- Only a carrier with amounts on several billable types is looked at, and only by a sample of its newest rows.
{% set run = this_run() %}
{% set settings = run.checks.get('repeated_amounts', {}) %}
{% set amount = 'coalesce(nullif(revenue, 0), nullif(carrier_cost, 0))' %}
{% set sampled_rows_per_carrier = 1000 %}
{% set searched_rows = 15000000 %}
{% set suspects %}
    select carrier_id from {{ ref('int_delivered_amounts') }}
    where {{ billable('priced_rows', 'event_type', run) }} > 0
    group by carrier_id
    having count(distinct event_type) > 1
{% endset %}
{% set newest_days %}
    select event_date
    from (
        select event_date, sum(sum(row_count)) over (order by event_date desc) - sum(row_count) as newer_rows
        from {{ ref('int_daily_revenue') }}
        group by event_date
    ) as days
    where newer_rows < {{ searched_rows }} and exists ({{ suspects }})
{% endset %}
{% set dates = values_of('event_date', newest_days) %}

with strides as (
    select
        coalesce(carrier_id, '') as carrier_id,
        cast(ceil({{ share_of('sum(rows_changed)', sampled_rows_per_carrier) }}) as bigint) as stride
    from {{ ref('int_changes') }}
    where coalesce(carrier_id, '') in ({{ suspects }})
    group by 1
),

sampled as (
    select added.shipment_id
    from {{ ref('int_shipment_changes') }} as added
    inner join strides on coalesce(added.carrier_id, '') = strides.carrier_id
    where
        added.sign = 1
        and {{ on_dates(dates, 'added.event_date') }}
        and mod({{ row_checksum(['added.shipment_id']) }}, strides.stride) = 0
),

facts as (
    select
        facts.event_date,
        facts.carrier_id,
        facts.shipment_id,
        facts.revenue,
        facts.carrier_cost
    from {{ source('published', 'added_rows') }} as facts
    left join (
        select
            added_version,
            reading_id,
            line
        from {{ source('published', 'removed_rows') }}
        where {{ on_dates(dates) }}
        union all
        select
            added_version,
            reading_id,
            line
        from {{ ref('int_shipment_changes') }}
        where sign = -1
    ) as removed on {{ same_origin('facts', 'removed') }}
    where removed.line is null and {{ on_dates(dates, 'facts.event_date') }}

    union all

    select
        event_date,
        carrier_id,
        shipment_id,
        revenue,
        carrier_cost
    from {{ ref('int_shipment_changes') }}
    where sign = 1 and {{ on_dates(dates) }}
),

shipments as (
    select
        carrier_id,
        max(event_date) as event_date,
        count(distinct {{ amount }}) < count(*) as is_repeated
    from facts
    where shipment_id in (select shipment_id from sampled) and {{ amount }} is not null
    group by carrier_id, shipment_id
),

carriers as (
    select
        carrier_id,
        max(case when is_repeated then event_date end) as event_date,
        count(case when is_repeated then 1 end) as repeated,
        count(*) as priced
    from shipments
    group by carrier_id
)

select
    event_date,
    carrier_id,
    {{ share_of('repeated', 'priced') }} as value,
    {{ share_of('repeated', 'priced') }} <= {{ settings.threshold or 0 }}
    or sum(repeated) over () < {{ settings.min_shipments or 0 }} as passed,
    {{ so_many_of('repeated', 'priced') }} || ' sampled shipments carry one amount on several event types' as detail
from carriers
where repeated > 0
