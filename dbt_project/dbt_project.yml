name: waybill
version: "1.0.0"
config-version: 2
profile: waybill

model-paths: [models]
snapshot-paths: [snapshots]
test-paths: [tests]
# snapshot_tools is included by path, so that nothing needs `dbt deps`.
macro-paths: [macros, snapshot_tools/macros]

flags:
  send_anonymous_usage_stats: false

# A node's tag is its stage of the load. Everything tagged `candidate` must be up to date before a version is published.
models:
  waybill:
    +materialized: work_table
    staging:
      +tags: [candidate]
    intermediate:
      +tags: [candidate]
    published:
      +tags: [published]
      +materialized: view
      +schema: main
      # The types are DuckDB's, and every engine's home builds these views there too.
      +contract: {enforced: "{{ target.type == 'duckdb' }}"}
    monitors:
      +tags: [candidate]
    reference:
      +tags: [candidate]
    questions:
      +tags: [candidate]
    finance:
      +tags: [finance]
    reports:
      +tags: [reports]

snapshots:
  waybill:
    snap_carriers:
      +tags: [candidate]
    reports:
      +tags: [reports]

# A check selects what it measured: event_date, carrier_id, value, passed, detail. The rows become check_results.
data_tests:
  waybill:
    +store_failures: true
    +schema: checks
    blocking:
      +fail_calc: &failed count(case when not passed then 1 end)
      +tags: [candidate]
      +severity: error
    monitors:
      +fail_calc: *failed
      +tags: [candidate]
      # Whether a failed monitor warns or holds is set in waybill.toml, and decided at the gate.
      +severity: warn
    finance:
      +fail_calc: *failed
      +tags: [finance]
      +severity: warn
