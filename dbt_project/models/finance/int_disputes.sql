-- One row per parcel that is billed for more than it should be, and per id that is billed and belongs to no parcel.
{% set tolerance = amount_literal(this_run().reconciliation.get('parcel_tolerance')) %}
{% set days_for_events_to_arrive = 7 %}
{% set columns %}
    shipment_id, carrier_id, parcel_day, belonging, expected, billed, charges, credits, duplicated, invoice_ids
{% endset %}

with parcels as (
    select
        {{ columns }},
        duplicated + credits > {{ tolerance }} as is_duplicate
    from {{ ref('int_parcels') }}
    where is_in_doubt and event_date = parcel_day and belonging != 'unnamed' and parcel_day >= {{ books_start() }}
    group by {{ columns }}
    having sum(sign) > 0
),

judged as (
    select
        carrier_id,
        shipment_id,
        parcel_day as event_date,
        case
            when belonging != 'parcel' then belonging
            when is_duplicate then 'duplicate'
            else 'over_billed'
        end as kind,
        expected,
        billed,
        -- Without an expected cost, only the second bill is in question.
        case
            when belonging = 'parcel' and expected is null then duplicated + credits
            else billed - coalesce(expected, 0)
        end as difference,
        invoice_ids,
        case
            when belonging = 'not_shipped' and carrier_id is not null
                then {{ add_days('parcel_day', days_for_events_to_arrive) }}
        end as waits_until
    from parcels
    where
        case
            when belonging != 'parcel' and carrier_id is null then abs(billed) > {{ tolerance }}
            when belonging != 'parcel' then billed > {{ tolerance }}
            when expected is null then is_duplicate
            -- A refund that has not been billed yet is an accrual.
            else billed - expected > {{ tolerance }} and {{ accrued_on_parcel() }} = 0
        end
)

select * from judged
