# One of the benchmark's alternatives. The benchmark runs a copy of this folder.
disable_anonymized_analytics: true
gateways:
  duckdb:
    connection:
      type: duckdb
      database: warehouse.duckdb
      connector_config:
        preserve_insertion_order: false
model_defaults:
  dialect: duckdb
  start: "{{ env_var('BENCH_FIRST_DAY') }}"
# Beside the facts that all alternatives start from, so that a rename hands those to SQLMesh.
physical_schema_mapping:
  "^marts$": analytics
