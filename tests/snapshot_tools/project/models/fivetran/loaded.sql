-- Appends, so that a version loaded twice would show.
{{ config(materialized='incremental') }}
select id, status, dbt_released_at from {{ ref('stg_tickets') }}
{% if is_incremental() %}
where dbt_released_at > (select coalesce(max(dbt_released_at), timestamp '1900-01-01') from {{ this }})
{% endif %}
