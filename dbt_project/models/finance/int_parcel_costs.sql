-- The facts of the touched shipments, with their parcels. A parcel is one carrier's facts of an id and its pieces, cut
-- where neighbours are more than id_reuse_days apart. One without a cost may be only in another's span of dates.
-- depends_on: {{ ref('stg_cost_lines') }} {{ source('published', 'change_log') }}
{% set run = this_run() %}
{% set added, removed = signed_facts(finance_request().version) %}
{% set place = places_of_touched_facts(added) %}
{% set columns = 'match_key, shipment_id, carrier_id, event_date, currency, cost, original_cost, lacks_rate, version' %}
{% set is_of_id %}
    facts.shipment_id = ids.parcel_id and coalesce(facts.carrier_id, '') = coalesce(ids.parcel_carrier_id, '')
{% endset %}

with added as (
    select
        {{ match_key('shipment_id') }} as match_key,
        shipment_id,
        carrier_id,
        event_date,
        event_timestamp,
        {{ 'declared_lead_shipment_id as lead_id,' if has_pieces() }}
        cost_currency as currency,
        carrier_cost as cost,
        added_version,
        reading_id,
        line,
        case
            when cost_currency is null then null when carrier_cost is null then 0 else original_carrier_cost
        end as original_cost,
        {{ lacks_its_rate('carrier_cost') }} as lacks_rate
    from {{ added }}
    where {{ place }}
),

facts as (
    select
        added.*,
        added.added_version as version
    from added
    left join (select * from {{ removed }} where {{ place }}) as removed
        on {{ same_origin('added', 'removed') }}
    where
        removed.line is null
        and added.match_key in (select touched.match_key from {{ ref('int_touched_shipments') }} as touched)
),

{% if has_pieces() %}
others as (
    select * from facts
)
{% else %}
-- An id whose facts all lie close together is one parcel. Nearly all are, and need no sorting.
ids as (
    select
        shipment_id as parcel_id,
        carrier_id as parcel_carrier_id,
        coalesce(max(case when cost is not null or lacks_rate then event_date end), max(event_date)) as parcel_day,
        min(event_date) as first_date,
        max(event_date) as last_date,
        {{ is_one_parcel('min(event_timestamp)', 'max(event_timestamp)', run) }} as is_one_parcel
    from facts
    group by shipment_id, carrier_id
),

others as (
    select facts.* from facts
    inner join ids on {{ is_of_id }}
    where not ids.is_one_parcel
)
{% endif %}

select
    {{ columns }},
    parcel_id,
    parcel_day,
    event_date as first_date,
    event_date as last_date
from ({{ with_parcel_days('others', columns) }}) as costs
{% if not has_pieces() %}

union all

select
    {{ columns }},
    ids.parcel_id,
    ids.parcel_day,
    ids.first_date,
    ids.last_date
from facts
inner join ids on {{ is_of_id }}
where ids.is_one_parcel and (facts.cost is not null or facts.lacks_rate or facts.event_date = ids.parcel_day)
{% endif %}
