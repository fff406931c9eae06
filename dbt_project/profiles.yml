waybill:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: "{{ env_var('WAYBILL_WAREHOUSE', 'warehouse.duckdb') }}"
      schema: analytics
      # DuckDB spreads each statement over every core; two at once would only split its memory.
      threads: 1
      # Otherwise dbt keeps the file locked after it has finished.
      keep_open: false
      # The same as CONNECTION_CONFIG in Python: DuckDB shares an open file only between equal configurations.
      config_options:
        custom_user_agent: waybill
        autoinstall_known_extensions: false
