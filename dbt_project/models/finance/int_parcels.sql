-- The log of int_matched_parcels: a row that has come has sign 1, and one that has gone is there again with sign -1.
-- It is no record: without it, all lines are matched again.
-- depends_on: {{ ref('int_touched_shipments') }}
{{ config(meta={'cluster_by': ['is_in_doubt', 'build', 'first_reading_id']}) }}

{% set columns %}
    shipment_id, carrier_id, parcel_day, belonging, event_date, currency, invoiced, cost, original_cost, version,
    audit_currency, expected, billed, charges, credits, duplicated, converted_bill, rate, per, has_foreign_cost,
    lacks_rate, invoice_ids, first_reading_id, last_reading_id, first_date, last_date
{% endset %}

with signed as (
    select {{ columns }}, 1 as sign from {{ ref('int_matched_parcels') }}
    {% if kept_parcels() %}

    union all

    select {{ columns }}, -sign as sign from {{ this }}
    where
        {{ within_touched('build') }}
        and {{ within_touched('reading_id', column='first_reading_id') }}
        and shipment_id in (select shipment_id from {{ ref('int_touched_shipments') }})
    {% endif %}
),

differences as (
    select
        {{ columns }},
        cast(sum(signed.sign) as {{ dbt.type_int() }}) as sign
    from signed
    group by {{ columns }}
    having sum(signed.sign) != 0
)

select
    *,
    -- The few rows that int_disputes needs to see, whatever the tolerance.
    belonging != 'parcel' or duplicated > 0 or coalesce(billed > expected, false) as is_in_doubt,
    {{ last_build() + 1 }} as build
from differences
