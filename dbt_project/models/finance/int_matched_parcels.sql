-- One row per touched parcel that has lines, and date on which it has a cost or its day. Lines without a parcel have a
-- row for each of their own dates.
{{ config(materialized='ephemeral') }}

with lines as (
    select * from {{ ref('stg_cost_lines') }}
),

costs as (
    select * from {{ ref('int_parcel_costs') }}
),

parcels as (
    select
        shipment_id,
        carrier_id,
        parcel_day,
        min(event_date) as first_date,
        max(event_date) as last_date
    from costs
    group by shipment_id, carrier_id, parcel_day
),

every_bill as (
    select
        shipment_id,
        carrier_id,
        event_date,
        invoice_id,
        sum(case when is_current then amount end) as billed,
        sum(case when is_current and not is_fee and amount > 0 then amount end) as charges,
        sum(case when is_current and not is_fee and amount < 0 then amount end) as credits,
        min(reading_id) as first_reading_id,
        max(reading_id) as last_reading_id
    from lines
    group by shipment_id, carrier_id, event_date, invoice_id
),

-- A line that was replaced under another date may come back, so its reading is kept with the lines that replaced it.
{% set same_item = "partition by shipment_id, carrier_id, invoice_id, case when shipment_id = '' then event_date end" %}
with_readings as (
    select
        shipment_id,
        carrier_id,
        event_date,
        invoice_id,
        billed,
        charges,
        credits,
        min(first_reading_id) over ({{ same_item }}) as first_reading_id,
        max(last_reading_id) over ({{ same_item }}) as last_reading_id
    from every_bill
),

bills as (
    select * from with_readings
    where billed is not null
),

{% set same_bill = 'partition by bills.shipment_id, bills.carrier_id, bills.event_date, bills.invoice_id' %}
candidates as (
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
    from bills
    left join parcels on bills.shipment_id = parcels.shipment_id
),

-- A line belongs to its carrier's nearest parcel of that id. With a blank carrier there must be just one.
chosen as (
    select
        *,
        case
            when shipment_id = '' then 'unnamed'
            when carrier_id = parcel_carrier_id or (carrier_id is null and parcel_count = 1) then 'parcel'
            when carrier_id is null and parcel_count > 1 then 'ambiguous'
            else 'not_shipped'
        end as belonging
    from candidates
    where nearness = 1
),

assigned as (
    select
        shipment_id,
        belonging,
        carrier_id as line_carrier_id,
        event_date as line_date,
        invoice_id,
        case when belonging = 'parcel' then parcel_carrier_id else carrier_id end as carrier_id,
        case belonging
            when 'parcel' then parcel_day
            when 'unnamed' then event_date
            else min(event_date) over (partition by shipment_id, carrier_id)
        end as parcel_day,
        billed,
        charges,
        credits,
        first_reading_id,
        last_reading_id,
        first_date,
        last_date
    from chosen
),

{% set parcel = 'shipment_id, carrier_id, parcel_day, belonging' %}
totals as (
    select
        {{ parcel }},
        {{ total('billed') }} as billed,
        {{ total('charges') }} as charges,
        {{ total('credits') }} as credits,
        min(invoice_id) as invoice_id,
        min(coalesce(invoice_id, '')) != max(coalesce(invoice_id, '')) as has_several_invoices,
        min(first_reading_id) as first_reading_id,
        max(last_reading_id) as last_reading_id,
        min(first_date) as first_date,
        max(last_date) as last_date
    from assigned
    group by {{ parcel }}
),

-- Few parcels are on several invoices, and only they can have been billed twice.
rebilled as (
    select * from assigned
    where shipment_id in (select shipment_id from totals where has_several_invoices and belonging != 'unnamed')
),

repeats as (
    select
        rebilled.shipment_id,
        rebilled.carrier_id,
        rebilled.parcel_day,
        rebilled.belonging,
        lines.amount * (count(distinct coalesce(lines.invoice_id, '')) - 1) as duplicated,
        cast(null as {{ dbt.type_string() }}) as invoice_ids
    from rebilled
    inner join lines
        on
            rebilled.shipment_id = lines.shipment_id
            and rebilled.line_date = lines.event_date
            and coalesce(rebilled.line_carrier_id, '') = coalesce(lines.carrier_id, '')
            and coalesce(rebilled.invoice_id, '') = coalesce(lines.invoice_id, '')
    where lines.is_current and lines.amount > 0
    group by
        rebilled.shipment_id, rebilled.carrier_id, rebilled.parcel_day, rebilled.belonging,
        lines.charge_code, lines.amount

    union all

    select
        {{ parcel }},
        0 as duplicated,
        {{ dbt.listagg('invoice_id', "', '", 'order by invoice_id') }} as invoice_ids
    from (select distinct {{ parcel }}, invoice_id from rebilled where invoice_id is not null) as invoices
    group by {{ parcel }}
),

repeated as (
    select
        {{ parcel }},
        sum(duplicated) as duplicated,
        max(invoice_ids) as invoice_ids
    from repeats
    group by {{ parcel }}
),

both_sides as (
    select
        {{ parcel }},
        case when belonging = 'parcel' then parcel_day else line_date end as event_date,
        billed as invoiced,
        null as cost,
        null as version
    from assigned

    union all

    select
        shipment_id,
        carrier_id,
        parcel_day,
        'parcel' as belonging,
        event_date,
        null as invoiced,
        cost,
        version
    from costs
    where cost is not null
),

dates as (
    select
        {{ parcel }},
        event_date,
        {{ total('invoiced') }} as invoiced,
        {{ total('cost') }} as cost,
        cast(sum(sum(cost)) over (partition by {{ parcel }}) as {{ type_total() }}) as expected,
        max(version) as version
    from both_sides
    group by {{ parcel }}, event_date
),

matched as (
    select
        dates.*,
        totals.billed,
        totals.charges,
        totals.credits,
        cast(coalesce(repeated.duplicated, 0) as {{ type_total() }}) as duplicated,
        coalesce(repeated.invoice_ids, totals.invoice_id) as invoice_ids,
        totals.first_reading_id,
        totals.last_reading_id,
        totals.first_date,
        totals.last_date
    from dates
    inner join totals on {{ same_parcel('dates', 'totals') }}
    left join repeated on {{ same_parcel('dates', 'repeated') }}
)

select * from matched
