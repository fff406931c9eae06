{{ config(materialized='table') }}
select * from {{ source('raw', 'customers') }} where id in (select customer_id from {{ ref('plain_sample') }})
