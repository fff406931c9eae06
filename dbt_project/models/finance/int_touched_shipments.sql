-- One row per shipment that must be matched again: a line of it has begun or ceased to count or has a new rate, or it
-- has lines and a fact of it has changed. The lines that name no shipment go together under the id ''.
-- depends_on: {{ source('finance', 'line_rates') }} {{ source('finance', 'parcel_invoices') }}
-- depends_on: {{ source('published', 'versions') }} {{ source('finance', 'pending_readings') }}
-- depends_on: {{ source('published', 'change_log') }} {{ source('published', 'changes') }}
{% set kept = kept_parcels() %}
{% set pending = 'select * from ' ~ source('finance', 'pending_readings') %}
{% set is_new = 'version > ' ~ finance_request().reconciled_version %}
{% set new_rates = 'select * from ' ~ source('finance', 'line_rates') ~ ' where is_pending' %}

{% set new_lines %}
    select shipment_id, invoice_id, reading_id from {{ source('raw', 'costs') }}
    where reason is null
    {%- if kept %} and reading_id in ({{ values_of('reading_id', pending) | join(', ') or 0 }}){% endif %}
    {%- if kept and finance_request().get('has_new_rates') %}
    union all
    select lines.shipment_id, lines.invoice_id, lines.reading_id from {{ source('raw', 'costs') }} as lines
    inner join ({{ new_rates }}) as rates
        on lines.reading_id = rates.reading_id and lines.currency = rates.currency
            and lines.event_date = rates.event_date
    where lines.reason is null and lines.reading_id in ({{ values_of('reading_id', new_rates) | join(', ') or 0 }})
    {%- endif %}
{% endset %}

with arrivals as (
    select distinct
        coalesce(shipment_id, '') as shipment_id,
        reading_id,
        cast(null as date) as event_date
    from ({{ new_lines }}) as lines
    {% if finance_request().get('has_parcel_invoices', true) %}

    union all

    -- They may belong, or have belonged, to the parcel that has their invoice's number.
    select distinct
        invoice_id as shipment_id,
        reading_id,
        cast(null as date) as event_date
    from ({{ new_lines }}) as lines
    where invoice_id in (select numbers.invoice_id from {{ source('finance', 'parcel_invoices') }} as numbers)
    {% endif %}
    {% if kept %}

    union all

    select
        shipment_id,
        null as reading_id,
        event_date
    from {{ source('published', 'change_log') }}
    where
        {{ is_new }}
        and {{ within_dates_of('select * from ' ~ source('published', 'changes') ~ ' where ' ~ is_new) }}
    {% endif %}
),

-- The rest of a shipment's lines and facts lie where they did when it was last matched.
places as (
    select
        shipment_id,
        reading_id as first_reading_id,
        reading_id as last_reading_id,
        cast(null as date) as first_date,
        cast(null as date) as last_date,
        cast(null as {{ dbt.type_int() }}) as build,
        true as has_new_lines
    from arrivals
    where reading_id is not null
    {% if kept %}

    union all

    -- The arrivals are on the right, which is the side that Trino holds in memory.
    select
        billed.shipment_id,
        billed.first_reading_id,
        billed.last_reading_id,
        least(coalesce(billed.first_date, arrivals.event_date), coalesce(arrivals.event_date, billed.first_date)),
        greatest(coalesce(billed.last_date, arrivals.event_date), coalesce(arrivals.event_date, billed.last_date)),
        billed.build,
        false as has_new_lines
    from {{ kept }} as billed
    inner join arrivals on billed.shipment_id = arrivals.shipment_id
    {% endif %}
),

touched as (
    select
        shipment_id,
        min(first_reading_id) as first_reading_id,
        max(last_reading_id) as last_reading_id,
        min(first_date) as first_event_date,
        max(last_date) as last_event_date,
        min(build) as first_build,
        max(build) as last_build,
        max(has_new_lines) as has_new_lines
    from places
    group by shipment_id
)

select * from touched
