{#-
    Every version of a record is valid from that record's stamp, so the hold-back treats them all alike: it can't bring
    back a version that a withdrawal or a later file replaced. For the same reason a record that is gone from
    carrier_records is recorded as not live, where a hard delete would be dated by the clock.
-#}
{% snapshot snap_carriers %}

{% set recorded = [
    'carrier_id', 'effective_start', 'carrier_name', 'service_level', 'is_deleted', 'ranked_at', 'delivery_id',
    'delivery_order', 'line'
] %}

{{ config(
    unique_key='record_id',
    strategy='check_by_run',
    check_cols=recorded + ['is_live'],
    updated_at='_fivetran_synced',
    post_hook='{{ record_snapshot_run() }}'
) }}

select
    record_id,
    {{ recorded | join(', ') }},
    is_live,
    _fivetran_synced,
    {{ snapshot_get_time() }} as dbt_snapshot_at
from {{ ref('carrier_records') }}

{% if execute and load_relation(this) %}
union all

select
    record_id,
    {{ recorded | join(', ') }},
    false as is_live,
    _fivetran_synced,
    {{ snapshot_get_time() }} as dbt_snapshot_at
from {{ this }}
where dbt_valid_to is null and record_id not in (select record_id from {{ ref('carrier_records') }})
{% endif %}

{% endsnapshot %}
