waybill:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: "{{ env_var('WAYBILL_WAREHOUSE', 'warehouse.duckdb') }}"
      schema: analytics
      # DuckDB spreads each statement over every core; two at once would only split its memory.
      threads: 1
      # The same as CONNECTION_CONFIG in Python: DuckDB shares an open file only between equal configurations.
      config_options:
        custom_user_agent: waybill
        autoinstall_known_extensions: false

    # Waybill sets these variables from [warehouse], and moves every table to its work schema when it runs dbt.
    trino:
      type: trino
      host: "{{ env_var('WAYBILL_HOST', 'unset.invalid') }}"
      port: "{{ env_var('WAYBILL_PORT', '443') | as_number }}"
      http_scheme: "{{ env_var('WAYBILL_SCHEME', 'https') }}"
      cert: true
      method: "{{ env_var('WAYBILL_LOGIN', 'none') }}"
      user: "{{ env_var('WAYBILL_USER', 'waybill') }}"
      password: "{{ env_var('DBT_ENV_SECRET_WAYBILL', '') }}"
      jwt_token: "{{ env_var('DBT_ENV_SECRET_WAYBILL', '') }}"
      database: "{{ env_var('WAYBILL_DATABASE', 'unset') }}"
      schema: "{{ env_var('WAYBILL_SCHEMA', 'unset') }}"
      timezone: UTC
      threads: 4

    bigquery:
      type: bigquery
      # Google's application default credentials.
      method: oauth
      project: "{{ env_var('WAYBILL_DATABASE', 'unset') }}"
      dataset: "{{ env_var('WAYBILL_SCHEMA', 'unset') }}"
      location: "{{ env_var('WAYBILL_LOCATION', 'US') }}"
      # 0 is no cap.
      maximum_bytes_billed: "{{ env_var('WAYBILL_MOST_BYTES', '0') | as_number }}"
      # A retry goes on polling the same job, whose id is fixed, so nothing can commit twice.
      job_retries: 3
      threads: 4
