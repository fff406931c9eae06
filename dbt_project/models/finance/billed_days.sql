-- One row per date and carrier that has been billed. Different invoices net. Days whose lines and facts have not
-- changed keep their totals.
with days as (
    {{ days_to_compare() }}
),

billed as (
    select
        event_date,
        carrier_id,
        shipment_id,
        sum(amount) as amount
    from {{ ref('stg_cost_lines') }}
    where not is_replaced
    group by event_date, carrier_id, shipment_id
),

itemized_days as (
    select distinct
        event_date,
        carrier_id
    from {{ source('raw', 'costs') }}
    where shipment_id is not null and event_date in (select event_date from days)
),

days_to_itemize as (
    select days.*
    from days
    inner join itemized_days on {{ same_carrier_day('days', 'itemized_days') }}
),

facts as (
    {{ published_costs('days_to_itemize', this_run().published_version) }}
),

shipped as (
    select
        facts.event_date,
        facts.carrier_id,
        facts.shipment_id,
        sum(facts.carrier_cost) as amount
    from facts
    inner join days_to_itemize on {{ same_carrier_day('facts', 'days_to_itemize') }}
    group by facts.event_date, facts.carrier_id, facts.shipment_id
),

-- One shipment billed short does not excuse another billed over, but a credit that names no shipment does.
compared as (
    select
        billed.*,
        case
            when billed.shipment_id is null then least(billed.amount, 0)
            else greatest(billed.amount - coalesce(shipped.amount, 0), 0)
        end as excess
    from billed
    left join shipped on {{ same_carrier_day('billed', 'shipped') }} and billed.shipment_id = shipped.shipment_id
),

all_days as (
    select
        event_date,
        carrier_id,
        {{ total('amount') }} as billed_cost,
        count(shipment_id) > 0 as names_shipments,
        greatest({{ total('excess') }}, 0) as overbilled_shipments
    from compared
    group by event_date, carrier_id

    union all

    select
        kept.event_date,
        kept.carrier_id,
        kept.billed_cost,
        kept.names_shipments,
        kept.overbilled_shipments
    from {{ source('finance', 'billed_days') }} as kept
    left join days on {{ same_carrier_day('kept', 'days') }}
    where days.event_date is null
)

select * from all_days
