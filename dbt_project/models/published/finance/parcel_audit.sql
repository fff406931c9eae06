-- One row per billed parcel. It is worked out when it is read, by the rules that keep the books, so that no load has
-- to store a row for each parcel. A disputed one takes its status from `disputes`.
-- depends_on: {{ ref('tariff_prices') }} {{ ref('tariff_zones') }} {{ ref('tariff_charges') }}
-- depends_on: {{ ref('exchange_rates_by_day') }}
{% set rating = this_run().get('rating') or {} %}
{% set is_split = rating.get('billed_weight') or rating.get('billed_zone') %}
{% set tolerance = amount_literal(this_run().reconciliation.get('parcel_tolerance')) %}
{% set parcel = 'shipment_id, carrier_id, parcel_day, belonging' %}

with {{ matching_steps(this_run().columns.events | list if is_split else []) }},

amounts as (
    select {{ parcel }}, false as is_cost, currency, amount, original_amount, lacks_rate, billed_weight, billed_zone
    from assigned
    where not is_fee

    union all

    select
        parcel_id as shipment_id,
        carrier_id,
        parcel_day,
        'parcel' as belonging,
        true as is_cost,
        currency,
        cost as amount,
        original_cost as original_amount,
        lacks_rate,
        null as billed_weight,
        null as billed_zone
    from costs
    where original_cost is not null
),

totals as (
    select
        {{ parcel }},
        {{ currency_totals() }},
        sum(case when is_cost then amount end) as booked,
        sum(case when not is_cost then amount end) as converted_bill,
        max(billed_weight) as billed_weight,
        max(billed_zone) as billed_zone
    from amounts
    where parcel_day >= {{ books_start() }}
    group by {{ parcel }}
    having max(not is_cost)
),

-- From here `expected` and `billed` are in the audit currency.
{% set own = 'case when audit_currency is not null then original_%s else %s end' %}
parcels as (
    select
        *,
        case when not cost_lacks_rate then {{ own % ('expected', 'booked') }} end as expected,
        case when not bill_lacks_rate then {{ own % ('billed', 'converted_bill') }} end as billed
    from totals
),

{% if is_split %}
-- The fact that the tariff prices, with what the bill says of it. Several pieces have no one weight.
{% set same = 'partition by costs.parcel_id, costs.carrier_id, costs.parcel_day' %}
weighed as (
    select
        costs.*,
        parcels.belonging,
        parcels.billed_weight,
        parcels.billed_zone,
        min(costs.shipment_id) over ({{ same }}) = max(costs.shipment_id) over ({{ same }}) as is_one_piece,
        row_number() over ({{ same }} order by costs.event_timestamp desc) as recency
    from costs
    inner join parcels
        on
            costs.parcel_id = parcels.shipment_id and costs.parcel_day = parcels.parcel_day
            and {{ same_carrier('costs', 'parcels') }}
    where
        costs.event_type = {{ text_literal(rating.event) }} and parcels.belonging = 'parcel'
        and parcels.billed - parcels.expected is not null
        and (parcels.billed_weight is not null or parcels.billed_zone is not null)
),

-- Step 0 is the parcel as we know it, 1 has the billed weight, and 2 the billed zone too. A billed weight allows for
-- the volume already.
{% set is_reweighed = 'turns.step > 0 and weighed.billed_weight is not null' %}
{% set our_zone = as_text('weighed.declared_' ~ rating.zone) if rating.get('zone') else 'null' %}
variants as (
    select
        weighed.parcel_id as shipment_id,
        weighed.parcel_day,
        weighed.belonging,
        turns.step,
        {{ parcel_columns(
            'weighed',
            zone='coalesce(case when turns.step = 2 then weighed.billed_zone end, ' ~ our_zone ~ ')',
            weight='case when ' ~ is_reweighed ~ ' then weighed.billed_weight else weighed.declared_'
                ~ rating.weight ~ ' end',
            volume='case when not (' ~ is_reweighed ~ ') then weighed.declared_' ~ rating.volume ~ ' end'
                if rating.get('volume') else none
        ) }}
    from weighed
    cross join ({{ steps(3) }}) as turns
    where weighed.is_one_piece and weighed.recency = 1 and (turns.step < 2 or weighed.billed_zone is not null)
),

-- A step that the tariff has no price for explains nothing.
{% set at_step = 'max(case when step = %d then tariff_cost end)' %}
priced_steps as (
    select
        {{ parcel }},
        max(event_date) as event_date,
        max(tariff_currency) as tariff_currency,
        {{ at_step % 1 }} - {{ at_step % 0 }} as by_weight,
        coalesce({{ at_step % 2 }}, {{ at_step % 1 }}) - {{ at_step % 0 }} as by_both
    from ({{ priced('variants') }}) as priced
    group by {{ parcel }}
    having min(priced.tariff_currency) = max(priced.tariff_currency)
),

steps as (
    select
        priced_steps.*,
        {% for step in ('by_weight', 'by_both') -%}
        case
            when {{ unless_home('priced_steps.tariff_currency') }} is null then priced_steps.{{ step }}
            else {{ in_home_currency('priced_steps.' ~ step, 'rates') }}
        end as converted_{{ step }}{{ ',' if loop.first }}
        {% endfor %}
    from priced_steps
    left join {{ ref('exchange_rates_by_day') }} as rates
        on priced_steps.tariff_currency = rates.currency and priced_steps.event_date = rates.day
),
{% endif %}

compared as (
    select
        parcels.*,
        {% if is_split -%}
        {% for step in ('by_weight', 'by_both') -%}
        coalesce(
            case
                when steps.tariff_currency = {{ shown_currency('parcels.audit_currency') }}
                    then {{ at_bills_rate('steps.' ~ step) }}
                else steps.converted_{{ step }}
            end,
            0
        ) as {{ step }},
        {% endfor -%}
        {% else -%}
        0 as by_weight,
        0 as by_both,
        {% endif -%}
        {{ at_bills_rate('(parcels.billed - parcels.expected)') }} as excess
    from parcels
    {% if is_split %}left join steps on {{ same_parcel('parcels', 'steps') }}{% endif %}
),

judged as (
    select
        compared.*,
        coalesce(compared.excess, disputes.difference) as difference,
        coalesce(compared.billed - compared.expected, disputes.original_difference) as original_difference,
        case
            when disputes.kind is not null then disputes.kind
            when compared.excess < -{{ tolerance }} then 'under_billed'
            when compared.excess <= {{ tolerance }} then 'correct'
            -- What is over and not disputed is a refund that has yet to be credited.
            else 'unaudited'
        end as status
    from compared
    left join {{ source('finance', 'disputes') }} as disputes
        on
            compared.shipment_id = disputes.shipment_id and compared.parcel_day = disputes.event_date
            and {{ same_carrier('compared', 'disputes') }}
)

-- noqa: disable=RF03
select
    carrier_id,
    shipment_id,
    parcel_day as event_date,
    cast(case when not cost_lacks_rate then coalesce(converted_bill - excess, booked) end as {{ type_total() }})
        as expected,
    cast(case when not bill_lacks_rate then converted_bill end as {{ type_total() }}) as billed,
    cast(difference as {{ type_total() }}) as difference,
    status,
    cast(difference - by_both as {{ type_total() }}) as due_to_rate,
    cast(case when difference is not null then by_both - by_weight end as {{ type_total() }}) as due_to_zone,
    cast(case when difference is not null then by_weight end as {{ type_total() }}) as due_to_weight,
    {{ shown_currency('audit_currency') }} as currency,
    cast(judged.expected as {{ type_total() }}) as original_expected,
    cast(judged.billed as {{ type_total() }}) as original_billed,
    cast(original_difference as {{ type_total() }}) as original_difference,
    belonging = 'parcel' as has_parcel
from judged
