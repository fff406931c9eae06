{#-
    A query for the columns of `parcels`. `facts` has all of each id's, unless it `is_from_starts`: it then has, with
    each parcel's `first_event_at` and `first_event_date`, its id's facts from that time on.
-#}
{% macro parcels_of(facts, is_from_starts=false) -%}
    {%- set run = this_run() -%}
    {%- set parcel = 'shipment_id, carrier_id' ~ (', first_event_at, first_event_date' if is_from_starts else '') -%}
    {%- set day = day_number('cast(event_timestamp as date)') %}
    -- No gap fits within a stretch, and nearly every parcel has just one. So only these are sorted, and not the facts.
    with stretches as (
        select
            {{ parcel }},
            min(event_timestamp) as event_timestamp,
            min(event_date) as event_date,
            -- A time is 26 characters, and a stage one.
            max({{ time_text('event_timestamp') }} || {{ stage_of('event_type') }} || event_type) as last_event,
            {{ 'max(lead_shipment_id) as lead_id,' if has_pieces() }}
            max(event_timestamp) as last_event_at,
            max(event_date) as last_event_date,
            max(case when {{ is_one_of('event_type', delivery_events()) }} then event_timestamp end) as delivered_at,
            sum(revenue) as revenue,
            sum(carrier_cost) as carrier_cost
        from (
            select
                *,
                {{ 'floor(%s / %d)' % (day, run.id_reuse_days) if run.id_reuse_days else 0 }} as stretch
            from {{ facts }}
        ) as placed
        group by {{ parcel }}, stretch
    ),

    numbered as (
        {{ cut_into_parcels('stretches', [parcel], 'last_event_at') }}
    ),

    summed as (
        select
            {{ parcel }},
            {%- if not is_from_starts %}
            min(event_timestamp) as first_event_at,
            min(event_date) as first_event_date,
            {%- endif %}
            max(last_event) as last_event,
            {{ 'coalesce(max(lead_id), shipment_id) as lead_id,' if has_pieces() }}
            max(last_event_at) as last_event_at,
            max(last_event_date) as last_event_date,
            max(delivered_at) as delivered_at,
            cast(sum(revenue) as {{ type_total() }}) as revenue,
            cast(sum(carrier_cost) as {{ type_total() }}) as carrier_cost
        from numbered
        {{ 'where parcel_number = 0' if is_from_starts }}
        group by {{ parcel }}, parcel_number
    ),

    parcel_bills as (
        select
            shipment_id,
            carrier_id,
            parcel_day as event_date,
            case when not bill_lacks_rate then converted_bill end as billed
        from ({{ billed_parcels() }}) as billed_parcels
        where belonging = 'parcel'
    ),

    -- Pieces have one bill, on any piece's day. The lead bears it, or the first piece where the lead has no facts.
    {% set reach = [run.id_reuse_days - 2, 0] | max if run.id_reuse_days and has_pieces() else 0 %}
    with_bills as (
        select
            summed.*,
            {% if has_pieces() %}
            bills.billed * case
                when row_number() over (
                    partition by summed.lead_id, summed.carrier_id, bills.event_date
                    order by summed.shipment_id != summed.lead_id, summed.shipment_id, summed.first_event_at
                ) = 1 then 1
                else 0
            end as billed
            {% else %}
            bills.billed
            {% endif %}
        from summed
        left join parcel_bills as bills
            on
                summed.{{ 'lead_id' if has_pieces() else 'shipment_id' }} = bills.shipment_id
                and {{ same_carrier('summed', 'bills') }}
                {% if run.id_reuse_days %}
                and bills.event_date >= {{ add_days('summed.first_event_date', -reach) }}
                and bills.event_date <= {{ add_days('summed.last_event_date', reach) }}
                {% endif %}
    )

    select
        carrier_id,
        shipment_id,
        substr(last_event, 28) as status,
        first_event_at,
        delivered_at,
        {{ share_of(dbt.datediff('first_event_at', 'delivered_at', 'second'), 3600) }} as transit_hours,
        revenue,
        carrier_cost,
        cast(billed as {{ type_total() }}) as billed,
        cast(revenue - coalesce(billed, carrier_cost) as {{ type_total() }}) as margin,
        first_event_date,
        last_event_at
    from with_bills
{%- endmacro %}
