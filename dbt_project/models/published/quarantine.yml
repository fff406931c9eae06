models:
  - name: quarantine
    description: One row per delivered row that can't be used, in any feed.
    config: {meta: {export: false}}
    columns:
      - {name: delivery_id, data_type: bigint, description: The row of deliveries.}
      - {name: path, data_type: varchar, description: The file's path under inbox/.}
      - {name: line, data_type: bigint, description: The row's line in its file.}
      - {name: reason, data_type: varchar, description: What is wrong with it.}
