-- The log of int_matched_parcels: a row that has come has sign 1, and one that has gone is there again with sign -1.
-- It is no record: without it, all lines are matched again.
-- depends_on: {{ ref('int_touched_shipments') }}
{{ config(meta={'cluster_by': ['is_in_doubt', 'build', 'first_reading_id']}) }}

{% set columns %}
    match_key, shipment_id, carrier_id, parcel_day, belonging, event_date, currency, invoiced, fees, cost,
    original_cost, version, audit_currency, expected, billed, charges, credits, duplicated, converted_bill, rate, per,
    has_foreign_cost, lacks_rate, is_voided, invoice_ids, first_charged_on, last_charged_on, first_reading_id,
    last_reading_id, first_date, last_date
{% endset %}
{% set is_wanted %}
    match_key in (select match_key from {{ ref('int_touched_shipments') }} where is_wanted)
{% endset %}

with signed as (
    select {{ columns }}, 1 as sign from {{ ref('int_matched_parcels') }}
    where {{ is_wanted if has_pieces() else 'true' }}
    {% if kept_parcels() %}

    union all

    select {{ columns }}, -sign as sign from {{ this }}
    where
        {{ within_touched('build') }}
        and {{ within_touched('reading_id', column='first_reading_id') }}
        and {{ is_wanted }}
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
    belonging != 'parcel' or is_voided or duplicated > 0 or coalesce(billed > expected, false) as is_in_doubt,
    {{ last_build() + 1 }} as build
from differences
