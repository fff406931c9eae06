-- One row per live delivered row of a pending key that has several, with its place among them.
{{ config(materialized='view') }}

with contested as (
    select * from {{ ref('stg_events') }}
    where is_contested
),

ranked as (
    {{ ranked_rows('contested') }}
)

select * from ranked
