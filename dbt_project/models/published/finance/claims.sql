-- One row per parcel that was claimed. It is credited by as much as its dispute has fallen since, up to what the
-- carrier has sent for it. A dispute that ends otherwise, as when we correct our own cost, has recovered nothing.
{% set tolerance = amount_literal(this_run().reconciliation.get('parcel_tolerance')) %}

with entries as (
    {{ claim_entries() }}
),

decided as (
    {{ decided_parcels('entries') }}
),

claimed as (
    select * from decided
    where claimed is not null
),

disputes as (
    {{ decided_disputes('decided') }}
),

answers as (
    select
        claimed.claim_id,
        lines.invoice_id,
        deliveries.landed_at as answered_at,
        case when lines.original_amount < 0 and lines.currency = claimed.currency then -lines.original_amount end
            as credit
    from claimed
    inner join {{ ref('invoice_lines') }} as lines
        on {{ may_be_claimed('lines') }} and claimed.last_delivery_id < lines.delivery_id
    inner join {{ source('raw', 'deliveries') }} as deliveries on lines.delivery_id = deliveries.delivery_id

    union all

    select
        claim_id,
        credit_invoice_id as invoice_id,
        done_at as answered_at,
        original_amount as credit
    from entries
    where kind = 'applied'
),

answered as (
    select
        claim_id,
        {{ dbt.listagg('invoice_id', "', '", 'order by invoice_id') }} as invoice_ids,
        max(answered_at) as answered_at,
        sum(credit) as credit,
        -- A corrected charge, or a credit in another currency, may account for all of the claim.
        sum(others) > 0 as has_others
    from (
        select
            claim_id,
            invoice_id,
            max(answered_at) as answered_at,
            sum(credit) as credit,
            count(*) - count(credit) as others
        from answers
        group by claim_id, invoice_id
    ) as invoices
    group by claim_id
),

unconverted as (
    select distinct claimed.claim_id
    from (
        select
            lines.carrier_id,
            lines.shipment_id
        from {{ ref('invoice_lines') }} as lines
        where lines.amount is null and not {{ has_code_of('lines', 'fee_codes') }}

        union all

        select
            carrier_id,
            shipment_id
        from {{ ref('fct_shipments') }}
        where cost_currency != {{ home_currency() }} and {{ lacks_its_rate('carrier_cost') }}
    ) as amounts
    inner join claimed on {{ may_be_claimed('amounts') }}
),

compared as (
    select
        claimed.*,
        answered.invoice_ids,
        answered.answered_at,
        case when answered.has_others then claimed.original_claimed else coalesce(answered.credit, 0) end as at_most,
        case
            -- Until its rate comes the parcel can't be audited, so only the credits tell what is left.
            when disputes.kind is null and unconverted.claim_id is not null
                then claimed.original_claimed - coalesce(answered.credit, 0)
            -- What the parcel has been charged since is a new dispute, and no part of this claim.
            else
                coalesce(disputes.original_difference - coalesce(claimed.original_applied, 0), 0)
                - greatest(coalesce({{ charged_over('disputes') }} - claimed.excess, 0), 0)
        end as outstanding
    from claimed
    left join answered on claimed.claim_id = answered.claim_id
    left join disputes on claimed.claim_id = disputes.claim_id
    left join unconverted on claimed.claim_id = unconverted.claim_id
),

judged as (
    select
        *,
        least(greatest(original_claimed - greatest(outstanding, 0), 0), at_most) as original_credited,
        case
            when outstanding <= {{ tolerance }} and answered_at is not null then 'credited'
            when outstanding <= {{ tolerance }} then 'written_off'
            else decision
        end as status
    from compared
)

select
    claim_id,
    carrier_id,
    shipment_id,
    event_date,
    cast(claimed as {{ type_total() }}) as claimed,
    cast(
        case
            when claimed = original_claimed then original_credited
            when original_credited = original_claimed then claimed
            else cast(cast(original_credited as {{ type_double() }}) / original_claimed * claimed as {{ type_total() }})
        end as {{ type_total() }}
    ) as credited,
    status,
    case when original_credited > 0 then invoice_ids end as credit_invoice_ids,
    claimed_at,
    claimed_by,
    case status when 'credited' then answered_at when 'written_off' then decided_at end as settled_at,
    currency,
    cast(original_claimed as {{ type_total() }}) as original_claimed,
    cast(original_credited as {{ type_total() }}) as original_credited
from judged
