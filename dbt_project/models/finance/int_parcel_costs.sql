-- One row per parcel of a touched shipment and date on which it has facts, and currency of their costs. A parcel is
-- one carrier's facts of an id and its pieces, cut where neighbours are more than id_reuse_days apart.
{% set reuse_days = this_run().id_reuse_days %}
{% set version = finance_request().version %}
{% set log = [(source('published', 'change_log'), 'sign', 'version <= ' ~ version)] %}
{% set present = [(source('published', 'added_rows'), 1, 'true'), (source('published', 'removed_rows'), -1, 'true')] %}
{#- A line belongs to its parcel whatever date it carries, so a new line's facts may lie on any, as may a piece's. #}
{% set on_known_dates = within_touched('event_date', 'not has_new_lines') %}
{% set places = [['true']] if has_pieces() else [
    [on_known_dates, of_billing_carriers()], ['not ' ~ on_known_dates, of_billing_carriers('has_new_lines')]
] %}

-- Signed rows sum to the facts without a join. The present version's lie in order of date and carrier.
with signed as (
    {%- for rows, sign, in_version in (log if version < this_run().published_version else present) %}
    {%- for place in places %}
    select
        shipment_id, carrier_id, event_date, event_timestamp, carrier_cost, cost_currency, original_carrier_cost,
        added_version, {{ 'declared_lead_shipment_id as lead_id,' if has_pieces() }} {{ sign }} as sign
    from {{ rows }}
    where {{ in_version }} and {{ place | join(' and ') }}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

{% set converted = 'case when carrier_cost is not null then original_carrier_cost end' %}
facts as (
    select
        shipment_id,
        carrier_id,
        event_date,
        {{ 'event_timestamp' if reuse_days else 'min(event_timestamp) as event_timestamp' }},
        {{ 'lead_id,' if has_pieces() }}
        cost_currency as currency,
        case when sum(case when carrier_cost is not null then sign end) > 0 then {{ net('carrier_cost') }} end as cost,
        case when cost_currency is not null then {{ net(converted) }} end as original_cost,
        sum(case when carrier_cost is null and original_carrier_cost is not null then sign else 0 end) > 0
            as lacks_rate,
        max(added_version) as version
    from signed
    where
        {{ match_key('shipment_id') }} in (
            select touched.match_key from {{ ref('int_touched_shipments') }} as touched
        )
    group by
        shipment_id, carrier_id, event_date,
        {{ 'event_timestamp,' if reuse_days }} {{ 'lead_id,' if has_pieces() }} cost_currency
    having sum(sign) > 0
)

{% set columns = 'shipment_id, carrier_id, event_date, currency, cost, original_cost, lacks_rate, version' %}
select
    {{ columns }},
    parcel_id,
    parcel_day
from ({{ with_parcel_days('facts', columns) }}) as costs
