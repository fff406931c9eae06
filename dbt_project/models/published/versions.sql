select
    version,
    published_at,
    row_count,
    revenue,
    carrier_cost,
    code_revision
from {{ source('published', 'version_list') }}
