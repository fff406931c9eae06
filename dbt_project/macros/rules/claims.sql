{#- What people have decided about disputes. -#}

{% macro claim_entries() -%}
    select
        *,
        row_number() over (partition by claim_id order by entry_id desc) = 1 as is_last,
        row_number() over (partition by claim_id, kind order by entry_id) = 1 as is_first_of_its_kind
    from {{ source('claiming', 'live_claim_entries') }}
{%- endmacro %}


{#- One row per parcel that has `entries`. `excess` is by how much it was charged over when it was last decided on. -#}
{% macro decided_parcels(entries) -%}
    select
        claim_id,
        min(carrier_id) as carrier_id,
        max(case when is_last then shipment_id end) as shipment_id,
        max(is_last and original_expected is null) as had_no_cost,
        min(event_date) as event_date,
        min(currency) as currency,
        {%- for kind in ('claimed', 'applied') %}
        sum(case when kind = '{{ kind }}' then amount end) as {{ kind }},
        sum(case when kind = '{{ kind }}' then original_amount end) as original_{{ kind }},
        {%- endfor %}
        max(case when is_last and kind = 'written_off' then kind else 'claimed' end) as decision,
        max(case when is_last then {{ charged_over(entries) }} end) as excess,
        max(case when is_first_of_its_kind and kind = 'claimed' then done_by end) as claimed_by,
        min(case when kind = 'claimed' then done_at end) as claimed_at,
        max(done_at) as decided_at,
        min(last_delivery_id) as last_delivery_id
    from {{ entries }}
    group by claim_id
{%- endmacro %}


{#- Before any credit, so that it only grows when the parcel is charged again or we expect less. -#}
{% macro charged_over(relation) -%}
    ({{ relation }}.original_charges - coalesce({{ relation }}.original_expected, 0))
{%- endmacro %}


{#-
    The disputes that are among the `decided`, each with its decision.

    A correction can move a parcel's day. Another parcel of its id is at least twice as far away. A dispute without a
    parcel takes its id and its day from its lines, so both can change when the events come or go.
-#}
{% macro decided_disputes(decided) -%}
    {%- set days = 'abs(' ~ time_between('disputes.event_date', 'decided.event_date') ~ ')' -%}
    {%- set is_near = days ~ ' <= ' ~ (this_run().get('id_reuse_days') or 200000) // 2 -%}
    {%- set is_exact = '(disputes.shipment_id = decided.shipment_id and ' ~ is_near ~ ')' -%}
    {%- set best_first = 'order by ' ~ is_exact ~ ' desc, ' ~ days ~ ', disputes.shipment_id, decided.claim_id' -%}
    select * from (
        select
            disputes.*, decided.claim_id, decided.decision, decided.excess, decided.applied, decided.original_applied,
            {{ is_exact }} or (
                row_number() over (partition by decided.claim_id {{ best_first }}) = 1
                and row_number() over (
                    partition by disputes.carrier_id, disputes.shipment_id, disputes.event_date {{ best_first }}
                ) = 1
            ) as is_its_own
        from {{ source('finance', 'disputes') }} as disputes
        inner join {{ decided }} as decided
            on {{ match_key('disputes.shipment_id') }} = {{ match_key('decided.shipment_id') }}
            and {{ same_carrier('disputes', 'decided') }}
        where {{ is_exact }} or disputes.kind in ('not_shipped', 'awaiting_events')
            or ({{ is_near }} and (decided.had_no_cost or disputes.original_expected is null))
    ) as pairs
    where is_its_own
{%- endmacro %}


{#- The join of a line or a fact to `claimed`, however it spells the id. -#}
{% macro may_be_claimed(row) -%}
    {{ match_key('claimed.shipment_id') }} = {{ match_key(row ~ '.shipment_id') }}
    and ({{ row }}.carrier_id is null or claimed.carrier_id = {{ row }}.carrier_id)
{%- endmacro %}


{% macro claim_days(carrier_id) -%}
    {%- set days = this_run().reconciliation.get('claim_days', 180) -%}
    {%- set by_carrier = days if days is mapping else {'*': days} -%}
    case
        {%- for carrier, own in by_carrier.items() if carrier != '*' %}
        when upper({{ carrier_id }}) = upper({{ text_literal(carrier) }}) then {{ own }}
        {%- endfor %}
        when true then {{ by_carrier.get('*', 180) }}
    end
{%- endmacro %}
