-- One row per date, carrier and cause: the sums of the candidate's change set. Publishing appends them to the log.
with candidate as (
    select * from {{ ref('shipment_changes') }}
    where version > {{ this_run().published_version }}
),

summed as (
    select
        version,
        event_date,
        carrier_id,
        cause,
        count(case when not is_replaced then 1 end) as rows_changed,
        cast(sum(sign) as bigint) as row_delta,
        {{ total('case when sign = 1 then revenue else -revenue end') }} as revenue_delta,
        {{ total('case when sign = 1 then carrier_cost else -carrier_cost end') }} as cost_delta
    from candidate
    group by version, event_date, carrier_id, cause
)

select * from summed
