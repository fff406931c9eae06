models:
  - name: report_versions
    description: One row per version of an undated report.
    config: {meta: {primary_key: [report_name, report_version]}}
    columns:
      - {name: report_name, data_type: varchar, description: "Its file's name without the ending, or its section's."}
      - {name: report_version, data_type: bigint, description: Counted from 1 for each report.}
      - {name: fingerprint, data_type: varchar, description: "Equal for equal rows, in any order."}
      - {name: captured_at, data_type: timestamp, description: The clock of the run that saw it.}
      - {name: row_count, data_type: bigint, description: Without the header.}
      - {name: column_names, data_type: "varchar[]", description: Its header.}
      - {name: delivery_id, data_type: bigint, description: The row of deliveries.}
      - {name: rows_file, data_type: varchar, description: "The Parquet file with its rows, under published/."}
