-- Fails when many of a carrier's shipments carry one amount on several event types. The carrier prints the price on
-- every scan, and revenue counts it each time until billable_events names the one that counts.
-- Only a carrier with amounts on several billable types is looked at, and only by a sample of its newest rows.
{% set run = this_run() %}
{% set settings = run.checks.get('repeated_amounts', {}) %}
{% set amount = 'coalesce(nullif(revenue, 0), nullif(carrier_cost, 0))' %}
{% set sampled_rows_per_carrier = 1000 %}
{% set searched_rows = 15000000 %}

with suspects as (
    select carrier_id from {{ ref('int_delivered_amounts') }}
    where {{ billable('priced_rows', 'event_type', run) }} > 0
    group by carrier_id
    having count(distinct event_type) > 1
),

days as (
    select
        event_date,
        sum(sum(row_count)) over (order by event_date desc) - sum(row_count) as newer_rows
    from {{ ref('daily_revenue') }}
    group by event_date
),

newest_days as (
    select event_date from days
    where newer_rows < {{ searched_rows }} and exists (select 1 from suspects)
),

strides as (
    select
        coalesce(carrier_id, '') as carrier_id,
        cast(ceil({{ share_of('sum(rows_changed)', sampled_rows_per_carrier) }}) as bigint) as stride
    from {{ ref('changes') }}
    where version > {{ run.published_version }} and coalesce(carrier_id, '') in (select carrier_id from suspects)
    group by 1
),

sampled as (
    select added.shipment_id
    from {{ ref('shipment_changes') }} as added
    inner join strides on coalesce(added.carrier_id, '') = strides.carrier_id
    where
        added.sign = 1
        and added.event_date in (select event_date from newest_days)
        and mod(added.key_hash, strides.stride) = 0
),

shipments as (
    select
        carrier_id,
        max(event_date) as event_date,
        count(distinct {{ amount }}) < count(*) as is_repeated
    from {{ ref('fct_shipments') }}
    where
        event_date in (select event_date from newest_days)
        and shipment_id in (select shipment_id from sampled)
        and {{ amount }} is not null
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
