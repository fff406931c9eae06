-- Follows the greatest stamp.
{{ config(materialized='incremental') }}
select id, _fivetran_synced from {{ ref('plain_snap_tickets') }}
{% if is_incremental() %}
where _fivetran_synced > (select max(_fivetran_synced) from {{ this }})
{% endif %}
