-- One row per key of the shipments that must be matched again: a line has begun or ceased to count or has a new rate,
-- or there are lines and a fact has changed or is voided. The lines that name no shipment go together under '-'.
-- depends_on: {{ source('published', 'readings') }} {{ source('finance', 'version_readings') }}
-- depends_on: {{ source('raw', 'events') }} {{ ref('int_pieces') }}
-- depends_on: {{ source('finance', 'line_rates') }} {{ source('finance', 'parcel_invoices') }}
-- depends_on: {{ source('published', 'versions') }} {{ source('finance', 'pending_readings') }}
-- depends_on: {{ source('published', 'change_log') }} {{ source('published', 'changes') }}
-- noqa: disable=LT02,LT09,ST03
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
            and coalesce(lines.event_date, rates.event_date) = rates.event_date
    where lines.reason is null and lines.reading_id in ({{ values_of('reading_id', new_rates) | join(', ') or 0 }})
    {%- endif %}
{% endset %}

{% set turned_readings %}
    select reading_id from (
        select reading_id from {{ source('published', 'readings') }} where is_live
        union all
        select reading_id from {{ source('finance', 'version_readings') }}
    ) as both_lists
    group by reading_id having count(*) = 1
{% endset %}

with new_facts as (
    select * from {{ source('published', 'change_log') }}
    where
        {% if kept -%}
        {{ is_new }}
        and {{ within_dates_of('select * from ' ~ source('published', 'changes') ~ ' where ' ~ is_new) }}
        {%- else -%}
        false
        {%- endif %}
),

own_arrivals as (
    select
        {{ match_key('shipment_id') }} as match_key,
        reading_id,
        cast(null as date) as event_date
    from (select distinct shipment_id, reading_id from ({{ new_lines }}) as lines) as shipments
    -- noqa: enable=LT02,LT09,ST03
    {% if finance_request().get('has_parcel_invoices', true) %}

    union all

    -- They may belong, or have belonged, to the parcel that has their invoice's number.
    select distinct
        {{ match_key('invoice_id') }} as match_key,
        reading_id,
        cast(null as date) as event_date
    from ({{ new_lines }}) as lines
    where invoice_id in (select numbers.invoice_id from {{ source('finance', 'parcel_invoices') }} as numbers)
    {% endif %}
    {% if kept %}

    union all

    select
        {{ match_key('shipment_id') }} as match_key,
        null as reading_id,
        event_date
    from new_facts

    union all

    -- A label that is voided on the night that it is reported never becomes a fact.
    select
        {{ match_key('shipment_id') }} as match_key,
        null as reading_id,
        null as event_date
    from {{ source('raw', 'events') }}
    where is_void and reading_id in ({{ values_of('reading_id', turned_readings) | join(', ') or 0 }})
    {% endif %}
),

{% if has_pieces() %}
-- A piece touches the lead that it has, and any that it had.
pieces as (
    select * from {{ ref('int_pieces') }}
    union distinct
    {{ pieces_of('new_facts', 'declared_lead_shipment_id') }}
),
{% endif %}

arrivals as (
    select * from own_arrivals
    {% if has_pieces() %}

    union all

    select
        pieces.lead_key as match_key,
        own_arrivals.reading_id,
        own_arrivals.event_date
    from own_arrivals
    inner join pieces on own_arrivals.match_key = pieces.piece_key
    {% endif %}
),

-- The rest of a shipment's lines and facts lie where they did when it was last matched.
places as (
    select
        match_key,
        reading_id as first_reading_id,
        reading_id as last_reading_id,
        cast(null as date) as first_date,
        cast(null as date) as last_date,
        cast(null as {{ dbt.type_int() }}) as build,
        true as has_new_lines,
        true as is_wanted
    from arrivals
    where reading_id is not null
    {% if has_pieces() %}

    union all

    -- A bill moves with a piece that joins or leaves a lead. A lead's other pieces are read for its sake alone.
    select
        case when sides.step = 0 then pieces.lead_key else pieces.piece_key end as match_key,
        null as first_reading_id,
        null as last_reading_id,
        null as first_date,
        null as last_date,
        null as build,
        false as has_new_lines,
        sides.step = 0 or arrived.match_key is not null as is_wanted
    from pieces
    left join (select distinct match_key from arrivals) as arrived on pieces.piece_key = arrived.match_key
    cross join ({{ steps(2) }}) as sides
    where pieces.lead_key in (select arrivals.match_key from arrivals)
    {% endif %}
    {% if kept %}

    union all

    -- The arrivals are on the right, which is the side that Trino holds in memory.
    select
        billed.match_key,
        billed.first_reading_id,
        billed.last_reading_id,
        least(coalesce(billed.first_date, arrivals.event_date), coalesce(arrivals.event_date, billed.first_date)),
        greatest(coalesce(billed.last_date, arrivals.event_date), coalesce(arrivals.event_date, billed.last_date)),
        billed.build,
        false as has_new_lines,
        true as is_wanted
    from {{ kept }} as billed
    inner join arrivals on billed.match_key = arrivals.match_key
    {% endif %}
),

touched as (
    select
        match_key,
        min(first_reading_id) as first_reading_id,
        max(last_reading_id) as last_reading_id,
        min(first_date) as first_event_date,
        max(last_date) as last_event_date,
        min(build) as first_build,
        max(build) as last_build,
        max(has_new_lines) as has_new_lines,
        max(is_wanted) as is_wanted
    from places
    group by match_key
)

select * from touched
