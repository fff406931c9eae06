-- Follows the greatest stamp, an hour behind the last version captured.
{{ config(materialized='incremental') }}
select id, _fivetran_synced from {{ ref('plain_snap_tickets') }}
where dbt_valid_from < (select max(dbt_snapshot_at) from {{ ref('plain_snap_tickets') }}) - interval '60' minute
{% if is_incremental() %}
and _fivetran_synced > (select coalesce(max(_fivetran_synced), timestamp '1900-01-01') from {{ this }})
{% endif %}
