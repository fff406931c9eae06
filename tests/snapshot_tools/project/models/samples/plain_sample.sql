select * from {{ source('raw', 'orders') }} order by random() limit 20
