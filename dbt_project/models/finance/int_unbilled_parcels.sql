-- One row per date, carrier and parcel that is not fully billed, on the dates whose accrual is about to be released.
-- What is covered is in the cost's own currency, where no corrected rate moves it.
-- depends_on: {{ ref('int_pieces') }}
{% set on_those_dates = on_dates(finance_request().get('releasing', [])) %}

with facts as (
    select distinct
        event_date,
        carrier_id,
        {{ match_key('shipment_id') }} as match_key
    from {{ ref('fct_shipments') }}
    where {{ on_those_dates }} and carrier_cost != 0
),

parcels as (
    select * from facts
    {% if has_pieces() %}

    union distinct

    select
        facts.event_date,
        facts.carrier_id,
        pieces.lead_key as match_key
    from facts
    inner join {{ ref('int_pieces') }} as pieces on facts.match_key = pieces.piece_key
    {% endif %}
),

billed as (
    select
        event_date,
        carrier_id,
        match_key,
        {{ net('coalesce(original_cost, cost)') }} as cost,
        {{ net('coalesce(original_covered, covered)') }} as covered
    from ({{ with_cover(on_those_dates) }}) as covering
    group by event_date, carrier_id, match_key
)

select
    parcels.event_date,
    parcels.carrier_id,
    parcels.match_key,
    cast(coalesce(billed.covered, 0) as {{ type_total() }}) as covered
from parcels
left join billed on {{ same_carrier_day('parcels', 'billed') }} and parcels.match_key = billed.match_key
where coalesce(billed.covered, 0) = 0 or billed.covered != billed.cost
