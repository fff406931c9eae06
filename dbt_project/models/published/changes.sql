-- depends_on: {{ ref('int_changes') }}
select * from {{ source('published', 'changes') }}
