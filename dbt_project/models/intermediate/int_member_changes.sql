-- One row per date, carrier version and cause: the sums of the candidate's change set, as it was written.
with summed as (
    select
        version,
        event_date,
        carrier_id,
        carrier_key,
        cause,
        count(case when not is_replaced then 1 end) as rows_changed,
        cast(sum(sign) as bigint) as row_delta,
        {{ net('revenue') }} as revenue_delta,
        {{ net('carrier_cost') }} as cost_delta,
        max(case when sign = 1 then event_timestamp end) as last_added_at
    from {{ ref('int_shipment_changes') }}
    group by version, event_date, carrier_id, carrier_key, cause
)

select * from summed
