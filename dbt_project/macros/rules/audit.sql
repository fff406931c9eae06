{#-
    How lines are set against parcels, for the books and for `parcel_audit`. In all of it a NULL currency is the home's.
-#}

{% macro unless_home(currency) -%}
    nullif({{ currency }}, {{ home_currency() }})
{%- endmacro %}


{% macro shown_currency(currency) -%}
    coalesce({{ currency }}, {{ home_currency() }})
{%- endmacro %}


{#- A cost line's amount in the home's currency, once it is joined to the rates `on_line_date`. -#}
{% macro line_amount(line, rates) -%}
    case
        when {{ line }}.currency is null or {{ line }}.amount = 0 then {{ line }}.amount
        else {{ in_home_currency(line ~ '.amount', rates, 18) }}
    end
{%- endmacro %}


{% macro on_line_date(line, rates) -%}
    {{ line }}.currency = {{ rates }}.currency and {{ line }}.event_date = {{ rates }}.day
{%- endmacro %}


{#- Whether a line's code is among the `fee_codes` or the `tax_codes`, in any letter case. -#}
{% macro has_code_of(line, setting) -%}
    {%- for code in this_run().get('reconciliation', {}).get(setting) or () -%}
        {%- if loop.first %}(upper(coalesce({{ line }}.charge_code, '')) in (
        {%- endif %}upper({{ text_literal(code) }}){{ '))' if loop.last else ', ' }}
    {%- else -%}
        false
    {%- endfor -%}
{%- endmacro %}


{#-
    What the spellings of one id have in common: no case, spaces, hyphens or leading zeros, and no 420 and ZIP code
    before a USPS number. Lines and facts are fetched by it. No id has the key '-', which stands for none.
-#}
{% macro match_key(id) -%}
    {%- set bare = "replace(replace(upper(" ~ id ~ "), ' ', ''), '-', '')" -%}
    {%- set routed = '^420[0-9]{5}(?:[0-9]{4})?(9[0-9]{21}|9[0-9]{25}|[0-9]{20})$' -%}
    {#- A space, a hyphen and 0 all sort before 1. Most ids need nothing trimmed, which is three times as quick. -#}
    case
        when {{ id }} >= '1' and {{ id }} not like '420%'
            then case when {{ id }} like '% %' or {{ id }} like '%-%' then {{ bare }} else upper({{ id }}) end
        when {{ id }} like '420%' then ltrim(coalesce({{ captured(bare, routed) }}, {{ bare }}), '0')
        else coalesce(ltrim({{ bare }}, '0'), '-')
    end
{%- endmacro %}


{#- Whether events may name the lead shipment that their piece is billed on. -#}
{% macro has_pieces() %}
    {{ return('lead_shipment_id' in this_run().get('columns', {}).get('events', {})) }}
{% endmacro %}


{#- The join of a line to finance.renamed_shipments. -#}
{% macro is_renamed(line, renamed) -%}
    {{ line }}.carrier_id = {{ renamed }}.carrier_id and {{ line }}.invoice_id = {{ renamed }}.invoice_id
    and coalesce({{ line }}.shipment_id, '') = {{ renamed }}.shipment_id
    and not ({{ line }}.shipment_id is null and {{ has_code_of(line, 'fee_codes') }})
{%- endmacro %}


{#-
    The `columns` of `facts`, with their parcel's id and day. The id is the lead shipment's, where a fact names one. The
    day is that of the last cost, or else of the last fact.
-#}
{% macro with_parcel_days(facts, columns) -%}
    {%- set parcel = 'partition by parcel_id, carrier_id, parcel_number' -%}
    {%- set pieces %}(
        select
            {{ columns }},
            event_timestamp,
            coalesce(max(lead_id) over (partition by shipment_id, carrier_id, parcel_number), shipment_id) as parcel_id
        from ({{ cut_into_parcels(facts) }}) as pieces
    ) as led{% endset -%}
    select
        {{ columns }},
        event_timestamp,
        parcel_id,
        coalesce(
            max(case when cost is not null or lacks_rate then event_date end) over ({{ parcel }}),
            max(event_date) over ({{ parcel }})
        ) as parcel_day
    from (
        {{ cut_into_parcels(
            pieces if has_pieces() else '(select *, shipment_id as parcel_id from ' ~ facts ~ ') as alone',
            ['parcel_id', 'carrier_id']
        ) }}
    ) as numbered
{%- endmacro %}


{#-
    Each row of `bills` with its parcel among `costs`. A bill is the lines of a shipment, carrier, date and invoice,
    and `parts` may divide it further.

    It belongs to its carrier's nearest parcel of that very id, or else of the one id that has its key. With a blank
    carrier there must be just one parcel.
-#}
{% macro assigned_bills(bills, costs, columns, parts=[]) -%}
    {%- set key = ['shipment_id', 'carrier_id', 'event_date', 'invoice_id'] + parts -%}
    {%- set same_bill = 'partition by bills.' ~ key | join(', bills.') -%}
    {%- set fits = '(bills.carrier_id is null or bills.carrier_id = parcels.carrier_id)' -%}
    {%- set is_exact = fits ~ ' and bills.shipment_id = parcels.shipment_id' -%}
    select
        case when belonging = 'parcel' then parcel_id else chosen.shipment_id end as shipment_id,
        belonging,
        chosen.shipment_id as line_shipment_id,
        chosen.carrier_id as line_carrier_id,
        event_date as line_date,
        invoice_id,
        case when belonging = 'parcel' then parcel_carrier_id else chosen.carrier_id end as carrier_id,
        case
            when belonging = 'parcel' then parcel_day
            else min(event_date) over (partition by chosen.shipment_id, chosen.carrier_id)
        end as parcel_day,
        first_date,
        last_date,
        {{ columns }}
    from (
        select
            *,
            case
                when fit_count = 0 then 'not_shipped'
                when exact_count = 1 or fit_count = 1 then 'parcel'
                when carrier_id is not null and (exact_count > 0 or first_id = last_id) then 'parcel'
                else 'ambiguous'
            end as belonging
        from (
            select
                bills.*,
                parcels.parcel_id,
                parcels.carrier_id as parcel_carrier_id,
                parcels.parcel_day,
                count(case when {{ is_exact }} then 1 end) over ({{ same_bill }}) as exact_count,
                count(case when {{ fits }} then parcels.parcel_id end) over ({{ same_bill }}) as fit_count,
                min(case when {{ fits }} then parcels.parcel_id end) over ({{ same_bill }}) as first_id,
                max(case when {{ fits }} then parcels.parcel_id end) over ({{ same_bill }}) as last_id,
                min(parcels.first_date) over ({{ same_bill }}) as first_date,
                max(parcels.last_date) over ({{ same_bill }}) as last_date,
                row_number() over (
                    {{ same_bill }}
                    order by
                        case when {{ is_exact }} then 0 when {{ fits }} then 1 else 2 end,
                        abs({{ time_between('bills.event_date', 'parcels.parcel_day') }}),
                        parcels.parcel_day,
                        parcels.parcel_id
                ) as nearness
            from {{ bills }} as bills
            left join (
                select
                    shipment_id, carrier_id, parcel_id, parcel_day, min(event_date) as first_date,
                    max(event_date) as last_date
                from (
                    {%- if has_pieces() %}
                    select
                        case when ways.step = 0 then shipment_id else parcel_id end as shipment_id,
                        carrier_id, parcel_id, parcel_day, event_date
                    from {{ costs }} cross join ({{ steps(2) }}) as ways
                    {%- else %}
                    select shipment_id, carrier_id, parcel_id, parcel_day, event_date from {{ costs }}
                    {%- endif %}
                ) as ids
                group by shipment_id, carrier_id, parcel_id, parcel_day
            ) as parcels on {{ match_key('bills.shipment_id') }} = {{ match_key('parcels.shipment_id') }}
        ) as candidates
        where nearness = 1
    ) as chosen
{%- endmacro %}


{% macro is_of_bill(line, bill) -%}
    {{ bill }}.line_shipment_id = {{ line }}.shipment_id and {{ bill }}.line_date = {{ line }}.event_date
    and coalesce({{ bill }}.line_carrier_id, '') = coalesce({{ line }}.carrier_id, '')
    and coalesce({{ bill }}.invoice_id, '') = coalesce({{ line }}.invoice_id, '')
    and coalesce({{ bill }}.currency, '') = coalesce({{ line }}.currency, '')
{%- endmacro %}


{#-
    Aggregates over a parcel's lines and costs, which have `is_cost`, `currency`, `amount`, `original_amount` and
    `lacks_rate`. Where all are in one foreign currency, it is audited in that. A 0 is in every currency.

    The bill's rate is `rate / per`: that of its charges together, or of its credits if it has no charges.
-#}
{% macro currency_totals() -%}
    {%- set stated = "case when amount is not null and original_amount != 0 then coalesce(currency, '') end" -%}
    {%- set counted = 'not is_cost and amount is not null' -%}
    case
        when min({{ stated }}) = max({{ stated }}) and count(case when not is_cost then {{ stated }} end) > 0
            then nullif(min({{ stated }}), '')
    end as audit_currency,
    cast(sum(case when is_cost and amount is not null then original_amount end) as {{ type_total() }})
        as original_expected,
    {{ total('case when ' ~ counted ~ ' then original_amount end') }} as original_billed,
    {{ total('case when ' ~ counted ~ ' and original_amount > 0 then original_amount end') }} as original_charges,
    {{ total('case when ' ~ counted ~ ' and original_amount < 0 then original_amount end') }} as original_credits,
    {%- for name, amount in {'rate': 'amount', 'per': 'original_amount'}.items() %}
    cast(coalesce(
        sum(case when {{ counted }} and original_amount > 0 then {{ amount }} end),
        sum(case when {{ counted }} then {{ amount }} end)
    ) as {{ type_total() }}) as {{ name }},
    {%- endfor %}
    max(is_cost and lacks_rate) as cost_lacks_rate,
    max(not is_cost and lacks_rate) as bill_lacks_rate
{%- endmacro %}


{#- An amount in a parcel's audit currency, in the home's. -#}
{% macro at_bills_rate(amount) -%}
    case when audit_currency is null then {{ amount }} else {{ times_ratio(amount, 'rate', 'per') }} end
{%- endmacro %}


{#-
    Rows of int_parcels, with what is still `accrued` of their parcel, and what its bill has `covered` of their cost.
    The accrual stays on the parcel's day, or where a cost is foreign, on each date in proportion.
-#}
{% macro with_cover(condition) -%}
    select
        *,
        case
            when accrued = 0 then cost
            when accrued = expected then 0
            when has_foreign_cost then cost - {{ times_ratio('cost', 'accrued', 'expected') }}
            when event_date = parcel_day then cost - accrued
            else cost
        end as covered,
        case
            when accrued = 0 then original_cost
            else original_cost - {{ times_ratio('original_cost', 'accrued', 'expected') }}
        end as original_covered
    from (select *, {{ accrued_on_parcel() }} as accrued from {{ ref('int_parcels') }} where {{ condition }}) as parcels
{%- endmacro %}


{#- The day on which a line that has no parcel stops awaiting its events. Without a carrier it never does await them. -#}
{% macro events_due(line) -%}
    case when {{ line }}.carrier_id is not null then {{ add_days(line ~ '.parcel_day', 7) }} end
{%- endmacro %}


{#- What lines that name no shipment leave of a day's cost. As on a parcel, a credit does not unbill a charge. -#}
{% macro left_after(cost, charges, credits) -%}
    case when {{ cost }} > 0 then greatest({{ cost }} - {{ charges }}, 0) else least({{ cost }} - {{ credits }}, 0) end
{%- endmacro %}


{#- A charge's `billed_weight` or `billed_zone`, where [rating] names such a column. Surcharges often say 0. -#}
{% macro as_billed(line, what) -%}
    {%- set name = (this_run().get('rating') or {}).get(what) -%}
    {%- set value = line ~ '.' ~ adapter.quote(name) if name else 'cast(null as ' ~ dbt.type_int() ~ ')' -%}
    {%- if what == 'billed_weight' -%}
        case when {{ line }}.original_amount > 0 and {{ value }} > 0 then {{ value }} end
    {%- else -%}
        case when {{ line }}.original_amount > 0 then {{ as_text(value) }} end
    {%- endif -%}
{%- endmacro %}


{#-
    The first steps of a view that matches every line when it is read: `bills`, the `facts` that they may mean, those
    with their parcels as `costs`, and the bills with theirs as `assigned`. `declared` are the events' columns to keep.

    Other facts change nothing. They are left out only on DuckDB, since the engines would work `bills` out again for it.
-#}
{% macro matching_steps(declared=[]) -%}
    {%- set parts = ['currency', 'is_charge', 'is_fee', 'lacks_rate'] -%}
    bills as (
        select
            coalesce(renamed.parcel_id, lines.shipment_id) as shipment_id,
            lines.carrier_id,
            lines.event_date,
            lines.invoice_id,
            {{ unless_home('lines.currency') }} as currency,
            lines.original_amount > 0 as is_charge,
            case when {{ has_code_of('lines', 'fee_codes') }} then true else false end as is_fee,
            lines.amount is null as lacks_rate,
            sum(lines.amount) as amount,
            sum(lines.original_amount) as original_amount,
            max({{ as_billed('lines', 'billed_weight') }}) as billed_weight,
            max({{ as_billed('lines', 'billed_zone') }}) as billed_zone
        from {{ ref('invoice_lines') }} as lines
        left join {{ source('finance', 'renamed_shipments') }} as renamed on {{ is_renamed('lines', 'renamed') }}
        group by 1, 2, 3, 4, 5, 6, 7, 8
    ),

    facts as (
        select
            shipment_id,
            carrier_id,
            event_type,
            event_date,
            event_timestamp,
            {%- for name in declared %}
            {{ adapter.quote(name) }} as declared_{{ name }},
            {%- endfor %}
            {%- if has_pieces() %}
            lead_shipment_id as lead_id,
            {%- endif %}
            {{ unless_home('cost_currency') }} as currency,
            carrier_cost as cost,
            original_carrier_cost as original_cost,
            {{ lacks_its_rate('carrier_cost') }} as lacks_rate
        from {{ ref('fct_shipments') }}
        {%- if target.type == 'duckdb' %}
        where {{ match_key('shipment_id') }} in (
            select {{ match_key('bills.shipment_id') }} from bills where bills.shipment_id is not null
            {%- for side in (('piece', 'lead') if has_pieces() else ()) %}
            union all
            select pieces.{{ side }}_key from ({{ pieces_of(ref('fct_shipments'), 'lead_shipment_id') }}) as pieces
            {%- endfor %}
        )
        {%- endif %}
    ),

    costs as (
        {{ with_parcel_days(
            'facts',
            (['shipment_id, carrier_id, event_type, event_date, currency, cost, original_cost, lacks_rate'] + declared)
            | join(', declared_')
        ) }}
    ),

    assigned as (
        {{ assigned_bills(
            '(select * from bills where shipment_id is not null)', 'costs',
            (parts + ['amount', 'original_amount', 'billed_weight', 'billed_zone']) | join(', '), parts
        ) }}
    )
{%- endmacro %}


{#-
    A query for each billed parcel, with its `currency_totals`, what is `booked` for it and its `converted_bill`.

    With `declared` columns, it has those of the last fact that a tariff would price, and that fact's date as
    `rated_on`. Several pieces have no one weight, and so no such date.
-#}
{% macro billed_parcels(declared=[]) -%}
    {%- set parcel = 'shipment_id, carrier_id, parcel_day, belonging' -%}
    {%- set is_rated = 'event_type = ' ~ text_literal(this_run().rating.event) if declared else 'false' -%}
    with {{ matching_steps(declared) }},

    amounts as (
        select
            {{ parcel }}, false as is_cost, currency, amount, original_amount, lacks_rate, billed_weight, billed_zone
            {%- if declared %},
            {%- for name in declared %}
            null as declared_{{ name }},
            {%- endfor %}
            null as rated_on,
            null as rated_id
            {%- endif %}
        from assigned
        where not is_fee

        union all

        select
            parcel_id, carrier_id, parcel_day, 'parcel', true, currency, cost, original_cost, lacks_rate, null, null
            {%- if declared %},
            {%- for name in declared %}
            case when {{ is_rated }} and recency = 1 then declared_{{ name }} end,
            {%- endfor %}
            case when {{ is_rated }} and recency = 1 then event_date end,
            case when {{ is_rated }} then shipment_id end
            {%- endif %}
        from (
            select
                *
                {%- if declared %},
                row_number() over (
                    partition by parcel_id, carrier_id, parcel_day, event_type order by event_timestamp desc
                ) as recency
                {%- endif %}
            from costs
            where original_cost is not null or {{ is_rated }}
        ) as counting
    )

    select
        {{ parcel }},
        {{ currency_totals() }},
        {%- if declared %}
        {%- for name in declared %}
        max(declared_{{ name }}) as declared_{{ name }},
        {%- endfor %}
        case when min(rated_id) = max(rated_id) then max(rated_on) end as rated_on,
        {%- endif %}
        sum(case when is_cost then amount end) as booked,
        sum(case when not is_cost then amount end) as converted_bill,
        max(billed_weight) as billed_weight,
        max(billed_zone) as billed_zone
    from amounts
    where parcel_day >= {{ books_start() }}
    group by {{ parcel }}
    having max(not is_cost)
{%- endmacro %}


{% macro pieces_of(facts, lead) -%}
    select distinct {{ match_key('shipment_id') }} as piece_key, {{ match_key(lead) }} as lead_key
    from {{ facts }} where {{ lead }} != shipment_id
{%- endmacro %}
