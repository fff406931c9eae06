-- depends_on: {{ ref('int_dim_carrier') }}
-- noqa: disable=LT02
select
    carrier_key,
    carrier_id,
    carrier_name,
    service_level,
    is_deleted,
    effective_start,
    effective_end,
    is_current,
    is_inferred
    {%- for name in this_run().columns.carriers %},
    {{ adapter.quote(name) }}
    {%- endfor %}
from {{ source('published', 'dim_carrier') }}
where version = (select max(versions.version) from {{ source('published', 'version_list') }} as versions)
