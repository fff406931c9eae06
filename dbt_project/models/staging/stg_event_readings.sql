-- One row per reading of a status file. pending_cause says how it differs from what the published version saw.
-- depends_on: {{ source('raw', 'events') }}
-- Other engines would plan it again wherever it is read.
{{ config(materialized='view' if target.type == 'duckdb' else 'work_table') }}

with readings as (
    select * from {{ source('raw', 'reading_states') }}
    where feed = 'events'
),

published as (
    select * from {{ source('published', 'readings') }}
),

published_deliveries as (
    select
        delivery_id,
        max(is_live) as was_live
    from published
    group by delivery_id
),

-- A row is late by when its file landed, however long that then waited for an answer.
landings as (
    select
        runs.landed_in,
        {{ business_date('max(versions.published_at)', this_run()) }} as last_published_on
    from (select distinct landed_in from readings) as runs
    inner join {{ source('published', 'version_list') }} as versions on runs.landed_in > versions.run_id
    group by runs.landed_in
),

compared as (
    select
        readings.*,
        landings.last_published_on,
        case
            when readings.is_live = coalesce(published.is_live, false) then null
            when published_deliveries.delivery_id is null then 'arrival'
            when readings.is_withdrawn or readings.is_replaced or not published_deliveries.was_live then 'withdrawal'
            else 'rebuild'
        end as pending_cause
    from readings
    left join landings on readings.landed_in = landings.landed_in
    left join published on readings.reading_id = published.reading_id
    left join published_deliveries on readings.delivery_id = published_deliveries.delivery_id
)

select * from compared
