-- One row per usable line of the touched shipments, in the files that count.
with delivered as (
    select * from {{ source('raw', 'costs') }}
    where reason is null and {{ within_touched('reading_id') }}
),

files as (
    select * from {{ source('finance', 'cost_files') }}
    where is_live and delivery_order <= {{ finance_request().last_reading_id }}
),

named as (
    select
        lines.*,
        coalesce(renamed.parcel_id, lines.shipment_id, '') as _parcel_id,
        {{ match_key('coalesce(renamed.parcel_id, lines.shipment_id)') }} as _match_key
    from ({{ cost_lines('delivered', 'files') }}) as lines
    left join {{ source('finance', 'renamed_shipments') }} as renamed on {{ is_renamed('lines', 'renamed') }}
),

lines as (
    select * from named
    where _match_key in (select touched.match_key from {{ ref('int_touched_shipments') }} as touched)
),

fates as (
    {{ with_cost_fates('lines', 'files', source('finance', 'replacements')) }}
),

marked as (
    select
        fates.reading_id,
        fates._parcel_id as shipment_id,
        fates._match_key as match_key,
        fates.invoice_id,
        fates.carrier_id,
        fates.event_date,
        fates.charge_code,
        {{ line_amount('fates', 'rates') }} as amount,
        fates.currency,
        fates.amount as original_amount,
        fates.fate = 'current' as is_current,
        {{ has_code_of('fates', 'fee_codes') }} as is_fee
    from fates
    left join {{ ref('exchange_rates_by_day') }} as rates on {{ on_line_date('fates', 'rates') }}
)

select * from marked
