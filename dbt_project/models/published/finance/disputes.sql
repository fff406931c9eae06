-- int_disputes, as last settled, less the lump credits that were applied to them, each with what people have decided.
{% set tolerance = amount_literal(this_run().reconciliation.get('parcel_tolerance')) %}
{% set charged_on = 'coalesce(disputes.charged_on, disputes.event_date)' %}

with entries as (
    {{ claim_entries() }}
),

decided as (
    {{ decided_disputes('(' ~ decided_parcels('entries') ~ ')') }}
)

select
    disputes.carrier_id,
    disputes.shipment_id,
    disputes.event_date,
    disputes.kind,
    disputes.expected,
    disputes.billed - coalesce(decided.applied, 0) as billed,
    disputes.difference - coalesce(decided.applied, 0) as difference,
    disputes.invoice_ids,
    breaks.break_id,
    disputes.currency,
    disputes.original_expected,
    disputes.original_billed - coalesce(decided.original_applied, 0) as original_billed,
    disputes.original_difference - coalesce(decided.original_applied, 0) as original_difference,
    case
        when decided.claim_id is null or {{ charged_over('disputes') }} > decided.excess + {{ tolerance }} then 'open'
        else decided.decision
    end as status,
    cast({{ dbt.dateadd('day', '(' ~ claim_days('disputes.carrier_id') ~ ')', charged_on) }} as date) as claim_by,
    decided.claim_id
from {{ source('finance', 'disputes') }} as disputes
left join {{ source('finance', 'breaks') }} as breaks
    on {{ same_carrier_day('disputes', 'breaks') }} and breaks.kind = 'cost' and breaks.status != 'cleared'
left join decided
    on
        {{ same_carrier_day('disputes', 'decided') }}
        and disputes.shipment_id = decided.shipment_id
        and disputes.kind = decided.kind
where decided.applied is null or disputes.difference - decided.applied > {{ tolerance }}
