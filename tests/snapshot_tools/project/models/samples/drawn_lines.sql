{{ config(materialized='table') }}
{{ snapshot_tools.sample_keys(source('raw', 'orders'), ['order_id', 'line'], size=30, seed=7) }}
