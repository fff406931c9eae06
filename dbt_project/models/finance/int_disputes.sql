-- One row per parcel that is billed for more than it should be, and per id that is billed and belongs to no parcel.
-- It is judged in its audit currency, and the difference is valued at the bill's rate.
{% set tolerance = amount_literal(this_run().reconciliation.get('parcel_tolerance')) %}
{% set columns %}
    shipment_id, carrier_id, parcel_day, belonging, audit_currency, expected, billed, charges, credits, duplicated,
    converted_bill, rate, per, is_voided, invoice_ids, first_charged_on, last_charged_on
{% endset %}

with parcels as (
    select
        {{ columns }},
        {{ at_bills_rate('(duplicated + credits)') }} > {{ tolerance }} as is_duplicate,
        -- Without an expected cost, only the second bill is in question.
        case
            when belonging = 'parcel' and expected is null and not is_voided then duplicated + credits
            else billed - coalesce(expected, 0)
        end as original_difference
    from {{ ref('int_parcels') }}
    where
        is_in_doubt and event_date = parcel_day and belonging != 'unnamed' and not lacks_rate
        and parcel_day >= {{ books_start() }}
    group by {{ columns }}
    having sum(sign) > 0
),

valued as (
    select
        *,
        cast({{ at_bills_rate('original_difference') }} as {{ type_total() }}) as difference,
        -- noqa: disable=RF03
        case when belonging = 'not_shipped' and not is_voided then {{ events_due('parcels') }} end as waits_until
        -- noqa: enable=RF03
    from parcels
),

judged as (
    select
        valued.carrier_id,
        valued.shipment_id,
        valued.parcel_day as event_date,
        case
            when valued.is_voided then 'voided'
            when valued.waits_until > date '{{ this_run().today }}' then 'awaiting_events'
            when valued.belonging != 'parcel' then valued.belonging
            when valued.is_duplicate then 'duplicate'
            else 'over_billed'
        end as kind,
        case
            when valued.expected is not null then coalesce(valued.converted_bill, valued.billed) - valued.difference
        end as expected,
        coalesce(valued.converted_bill, valued.billed) as billed,
        valued.difference,
        valued.invoice_ids,
        {{ shown_currency('valued.audit_currency') }} as currency,
        valued.expected as original_expected,
        valued.billed as original_billed,
        valued.original_difference,
        case
            when valued.is_duplicate and valued.belonging = 'parcel' and not valued.is_voided
                then valued.last_charged_on
            else valued.first_charged_on
        end as charged_on,
        valued.charges as original_charges,
        valued.waits_until
    from valued
    where
        case
            when valued.belonging != 'parcel' and valued.carrier_id is null then abs(valued.difference)
            -- A refund that has not been billed yet is an accrual.
            when {{ accrued_on_parcel() }} = 0 then valued.difference
        end > {{ tolerance }}
)

select * from judged
