-- The change log. The facts of any two versions differ by exactly its rows.
-- depends_on: {{ ref('int_shipment_changes') }}
select
    {{ shown_fact_columns('signed', 'versions') }},
    signed.version,
    signed.sign,
    signed.cause,
    signed.delivery_id
    {{ shown_declared_columns('signed') }}  -- noqa: LT02
from {{ source('published', 'change_log') }} as signed
left join {{ publication_times() }} as versions on signed.added_version = versions.version
