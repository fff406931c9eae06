-- One row per touched shipment, carrier, date and invoice that has lines, with the parcel that they belong to.
-- It is a table because the next step reads it many times, and Trino would plan it again for each.
with lines as (
    select * from {{ ref('stg_cost_lines') }}
    where shipment_id != ''
),

costs as (
    select * from {{ ref('int_parcel_costs') }}
),

every_bill as (
    select
        shipment_id,
        carrier_id,
        event_date,
        invoice_id,
        sum(case when is_current then coalesce(amount, 0) end) as invoiced,
        sum(case when is_current and not is_fee and amount > 0 then amount end) as charges,
        sum(case when is_current and not is_fee and amount < 0 then amount end) as credits,
        max(currency is not null) as is_foreign,
        min(reading_id) as first_reading_id,
        max(reading_id) as last_reading_id
    from lines
    group by shipment_id, carrier_id, event_date, invoice_id
),

-- A line that was replaced under another date may come back, so its reading is kept with the lines that replaced it.
with_readings as (
    select
        shipment_id,
        carrier_id,
        event_date,
        invoice_id,
        invoiced,
        charges,
        credits,
        is_foreign,
        min(first_reading_id) over (partition by shipment_id, carrier_id, invoice_id) as first_reading_id,
        max(last_reading_id) over (partition by shipment_id, carrier_id, invoice_id) as last_reading_id
    from every_bill
),

bills as (
    select * from with_readings
    where invoiced is not null
),

assigned as (
    {{ assigned_bills('bills', 'costs', 'invoiced, charges, credits, is_foreign, first_reading_id, last_reading_id') }}
)

select * from assigned
