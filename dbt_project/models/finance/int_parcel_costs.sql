-- One row per parcel of a touched shipment and date on which it has facts. A parcel is one carrier's facts of an id,
-- cut where neighbours are more than id_reuse_days apart. Its day is that of its last cost, or else of its last fact.
{% set reuse_days = this_run().id_reuse_days %}
{% set version = finance_request().version %}
{% set log = [(source('published', 'change_log'), 'sign', 'version <= ' ~ version)] %}
{% set present = [(source('published', 'added_rows'), 1, 'true'), (source('published', 'removed_rows'), -1, 'true')] %}
{#- A line belongs to its parcel whatever date it carries, so a new line's facts may lie on any. #}
{% set on_known_dates = within_touched('event_date', 'not has_new_lines') %}
{% set places = [
    [on_known_dates, of_billing_carriers()], ['not ' ~ on_known_dates, of_billing_carriers('has_new_lines')]
] %}

-- Signed rows sum to the facts without a join. The present version's lie in order of date and carrier.
with signed as (
    {%- for rows, sign, in_version in (log if version < this_run().published_version else present) %}
    {%- for place in places %}
    select shipment_id, carrier_id, event_date, event_timestamp, carrier_cost, added_version, {{ sign }} as sign
    from {{ rows }}
    where {{ in_version }} and {{ place | join(' and ') }}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

facts as (
    select
        shipment_id,
        carrier_id,
        event_date,
        {% if reuse_days %}event_timestamp,{% endif %}
        case when sum(case when carrier_cost is not null then sign end) > 0 then {{ net('carrier_cost') }} end as cost,
        max(added_version) as version
    from signed
    where shipment_id in (select shipment_id from {{ ref('int_touched_shipments') }})
    group by shipment_id, carrier_id, event_date{% if reuse_days %}, event_timestamp{% endif %}
    having sum(sign) > 0
),

{% if reuse_days %}
gaps as (
    select
        *,
        lag(event_timestamp) over (partition by shipment_id, carrier_id order by event_timestamp) as time_before
    from facts
),

numbered as (
    select
        *,
        count(case when event_timestamp > {{ dbt.dateadd('day', reuse_days, 'time_before') }} then 1 end)
            over (partition by shipment_id, carrier_id order by event_timestamp) as parcel_number
    from gaps
),
{% else %}
numbered as (
    select
        *,
        0 as parcel_number
    from facts
),
{% endif %}

costs as (
    select
        shipment_id,
        carrier_id,
        event_date,
        cost,
        version,
        coalesce(
            max(case when cost is not null then event_date end)
                over (partition by shipment_id, carrier_id, parcel_number),
            max(event_date) over (partition by shipment_id, carrier_id, parcel_number)
        ) as parcel_day
    from numbered
)

select * from costs
