models:
  - name: deliveries
    description: One row per file's bytes, whether it loaded or not.
    config:
      meta:
        primary_key: [delivery_id]
        export: {blank: [refusal]}
    columns:
      - {name: delivery_id, data_type: bigint, description: Counted from 1.}
      - {name: feed, data_type: varchar, description: "events, carriers, costs or reports."}
      - {name: source, data_type: varchar, description: The name of its section under sources.}
      - {name: path, data_type: varchar, description: The file's path under inbox/.}
      - {name: sha256, data_type: varchar, description: Of its bytes.}
      - {name: size_bytes, data_type: bigint, description: As delivered.}
      - {name: landed_at, data_type: timestamp, description: "When it first loaded, or else when it was first refused."}
      - {name: status, data_type: varchar, description: "loaded, waiting, refused, replaced or withdrawn."}
      - {name: rows_read, data_type: bigint, description: "All its rows, as last read."}
      - {name: rows_quarantined, data_type: bigint, description: Those that can't be used.}
      - {name: refusal, data_type: varchar, description: Why it was refused.}
      - {name: rows_filtered, data_type: bigint, description: The rows that its source's `where` left out.}
