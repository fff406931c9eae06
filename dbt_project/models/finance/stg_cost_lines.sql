-- One row per usable line of the touched shipments, in the files that count.
{% set fee_codes = this_run().reconciliation.get('fee_codes') %}

with delivered as (
    select * from {{ source('raw', 'costs') }}
    where
        reason is null
        and {{ within_touched('reading_id') }}
        and coalesce(shipment_id, '') in (select shipment_id from {{ ref('int_touched_shipments') }})
),

files as (
    select * from {{ source('finance', 'cost_files') }}
    where is_live and delivery_order <= {{ finance_request().last_reading_id }}
),

lines as (
    {{ cost_lines('delivered', 'files') }}
),

fates as (
    {{ with_cost_fates('lines', 'files', source('finance', 'replacements')) }}
),

marked as (
    select
        reading_id,
        coalesce(shipment_id, '') as shipment_id,
        invoice_id,
        carrier_id,
        event_date,
        charge_code,
        amount,
        fate = 'current' as is_current,
        {% if fee_codes -%}
        shipment_id is null and upper(coalesce(charge_code, '')) in (
            {%- for code in fee_codes %}upper({{ text_literal(code) }}){{ ', ' if not loop.last }}{% endfor -%}
        ) as is_fee
        {%- else -%}
        false as is_fee
        {%- endif %}
    from fates
)

select * from marked
