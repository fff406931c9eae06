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
    cast(
        case
            when {{ line }}.currency is null or {{ line }}.amount = 0 then {{ line }}.amount
            else {{ in_home_currency(line ~ '.amount', rates) }}
        end as {{ type_total() }}
    )
{%- endmacro %}


{% macro on_line_date(line, rates) -%}
    {{ line }}.currency = {{ rates }}.currency and {{ line }}.event_date = {{ rates }}.day
{%- endmacro %}


{% macro is_fee(line) -%}
    {%- for code in this_run().reconciliation.get('fee_codes') or () -%}
        {%- if loop.first %}({{ line }}.shipment_id is null and upper(coalesce({{ line }}.charge_code, '')) in (
        {%- endif %}upper({{ text_literal(code) }}){{ '))' if loop.last else ', ' }}
    {%- else -%}
        false
    {%- endfor -%}
{%- endmacro %}


{#- The join of a line to finance.renamed_shipments. -#}
{% macro is_renamed(line, renamed) -%}
    {{ line }}.carrier_id = {{ renamed }}.carrier_id and {{ line }}.invoice_id = {{ renamed }}.invoice_id
    and coalesce({{ line }}.shipment_id, '') = {{ renamed }}.shipment_id and not {{ is_fee(line) }}
{%- endmacro %}


{#- Each row of `facts` with its parcel's day, which is that of its last cost, or else of its last fact. -#}
{% macro with_parcel_days(facts) -%}
    {%- set parcel = 'partition by shipment_id, carrier_id, parcel_number' -%}
    select
        *,
        coalesce(
            max(case when cost is not null or lacks_rate then event_date end) over ({{ parcel }}),
            max(event_date) over ({{ parcel }})
        ) as parcel_day
    from ({{ cut_into_parcels(facts) }}) as numbered
{%- endmacro %}


{#-
    Each row of `bills` with its parcel among `costs`. A bill is the lines of a shipment, carrier, date and invoice,
    and `parts` may divide it further. It belongs to its carrier's nearest parcel of that id. With a blank carrier there
    must be just one.
-#}
{% macro assigned_bills(bills, costs, columns, parts=[]) -%}
    {%- set key = ['shipment_id', 'carrier_id', 'event_date', 'invoice_id'] + parts -%}
    {%- set same_bill = 'partition by bills.' ~ key | join(', bills.') -%}
    select
        shipment_id,
        belonging,
        carrier_id as line_carrier_id,
        event_date as line_date,
        invoice_id,
        case when belonging = 'parcel' then parcel_carrier_id else carrier_id end as carrier_id,
        case
            when belonging = 'parcel' then parcel_day
            else min(event_date) over (partition by shipment_id, carrier_id)
        end as parcel_day,
        first_date,
        last_date,
        {{ columns }}
    from (
        select
            *,
            case
                when carrier_id = parcel_carrier_id or (carrier_id is null and parcel_count = 1) then 'parcel'
                when carrier_id is null and parcel_count > 1 then 'ambiguous'
                else 'not_shipped'
            end as belonging
        from (
            select
                bills.*,
                parcels.carrier_id as parcel_carrier_id,
                parcels.parcel_day,
                count(parcels.shipment_id) over ({{ same_bill }}) as parcel_count,
                min(parcels.first_date) over ({{ same_bill }}) as first_date,
                max(parcels.last_date) over ({{ same_bill }}) as last_date,
                row_number() over (
                    {{ same_bill }}
                    order by
                        case when bills.carrier_id = parcels.carrier_id then 0 else 1 end,
                        abs({{ time_between('bills.event_date', 'parcels.parcel_day') }}),
                        parcels.parcel_day
                ) as nearness
            from {{ bills }} as bills
            left join (
                select shipment_id, carrier_id, parcel_day, min(event_date) as first_date, max(event_date) as last_date
                from {{ costs }}
                group by shipment_id, carrier_id, parcel_day
            ) as parcels on bills.shipment_id = parcels.shipment_id
        ) as candidates
        where nearness = 1
    ) as chosen
{%- endmacro %}


{% macro is_of_bill(line, bill) -%}
    {{ bill }}.shipment_id = {{ line }}.shipment_id and {{ bill }}.line_date = {{ line }}.event_date
    and coalesce({{ bill }}.line_carrier_id, '') = coalesce({{ line }}.carrier_id, '')
    and coalesce({{ bill }}.invoice_id, '') = coalesce({{ line }}.invoice_id, '')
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
