alternatives:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: warehouse.duckdb
      schema: analytics
      # DuckDB spreads each statement over every core.
      threads: 1
      settings:
        TimeZone: UTC
        preserve_insertion_order: false
