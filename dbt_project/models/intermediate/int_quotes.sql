-- One row per kind of parcel among the pending ones, where the tariff has a price for it.
{% set run = this_run() %}
{% set parcel = parcel_terms('parcels') %}

with met_kinds as (
    select distinct {{ named(kind_of(parcel, 'routes')) }}
    from ({{ pending_parcels(run) }}) as parcels
    left join {{ looked_up('int_routes') }} as routes on {{ equal_to('routes', route_of(parcel)) }}
),

quoted_kinds as (
    {{ prices_of('met_kinds', candidate_tariff()) }}
)

select
    {{ kind_columns() | join(', ') }},
    tariff_cost,
    tariff_currency
from quoted_kinds
where tariff_cost is not null
