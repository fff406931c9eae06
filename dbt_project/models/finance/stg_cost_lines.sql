-- One row per delivery, invoice, carrier, date and shipment: the lines of such a group add up, and a later delivery
-- replaces it. Only the dates and carriers that must be compared again are read.
-- depends_on: {{ source('published', 'versions') }}
{{ config(materialized='view') }}

with days as (
    {{ days_to_compare() }}
),

lines as (
    select * from {{ source('raw', 'costs') }}
    where reason is null and event_date in (select event_date from days)
),

readings as (
    select * from {{ source('raw', 'reading_states') }}
    where feed = 'costs' and is_live
),

grouped as (
    select
        lines.event_date,
        lines.carrier_id,
        lines.invoice_id,
        lines.shipment_id,
        readings.reading_id,
        readings.delivery_order,
        sum(lines.amount) as amount
    from lines
    inner join readings on lines.reading_id = readings.reading_id
    inner join days on {{ same_carrier_day('lines', 'days') }}
    group by
        lines.event_date, lines.carrier_id, lines.invoice_id, lines.shipment_id,
        readings.reading_id, readings.delivery_order
),

ranked as (
    select
        *,
        row_number() over (
            partition by event_date, carrier_id, invoice_id, shipment_id order by delivery_order desc
        ) > 1 as is_replaced
    from grouped
)

select * from ranked
