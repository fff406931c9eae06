models:
  - name: versions
    description: One row per published version. A run that changes neither the fact nor the dimension makes none.
    config: {meta: {primary_key: [version]}}
    columns:
      - {name: version, data_type: bigint, description: Counted from 1.}
      - {name: published_at, data_type: timestamp, description: The clock of the run that published it.}
      - {name: row_count, data_type: bigint, description: Fact rows.}
      - {name: revenue, data_type: "decimal(38, 4)", description: Their revenue.}
      - {name: carrier_cost, data_type: "decimal(38, 4)", description: Their carrier cost.}
      - {name: code_revision, data_type: varchar, description: A hash of the dbt project that made it.}
