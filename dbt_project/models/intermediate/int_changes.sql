-- One row per date, carrier and cause: what the candidate would add to `changes`. Once published, it has none.
{{ config(materialized='view') }}

with candidate as (
    select * from {{ ref('int_member_changes') }}
    where version > (select coalesce(max(version), 0) from {{ source('published', 'version_list') }})
),

summed as (
    select
        version,
        event_date,
        carrier_id,
        cause,
        cast(sum(rows_changed) as bigint) as rows_changed,
        cast(sum(row_delta) as bigint) as row_delta,
        {{ total('revenue_delta') }} as revenue_delta,
        {{ total('cost_delta') }} as cost_delta
    from candidate
    group by version, event_date, carrier_id, cause
)

select * from summed
