-- dim_carrier as of each version. The home has no need of it, since it can open any version.
{{ config(enabled=target.type != 'duckdb') }}

select * from {{ source('published', 'dim_carrier') }}
