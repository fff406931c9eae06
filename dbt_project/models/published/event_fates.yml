models:
  - name: event_fates
    description: >
      One row per delivered event row, as last read, with what has become of it. It follows what has landed, published
      or not. Filter it by shipment_id: without that, it ranks all history.
    config:
      meta:
        declared: events
        export: false
    columns:
      - {name: shipment_id, data_type: varchar, description: "Trimmed, in its own case, after its source's id_prefix."}
      - {name: event_type, data_type: varchar, description: Trimmed and in lower case.}
      - {name: event_timestamp, data_type: timestamp, description: UTC.}
      - {name: carrier_id, data_type: varchar, description: NULL where blank.}
      - {name: hub_id, data_type: varchar, description: Where the event took place.}
      - {name: revenue, data_type: "decimal(18, 4)", description: As delivered.}
      - {name: carrier_cost, data_type: "decimal(18, 4)", description: As delivered.}
      - {name: currency, data_type: varchar, description: As delivered.}
      - {name: updated_at, data_type: timestamp, description: When the sender last changed the row.}
      - {name: is_void, data_type: boolean, description: The row takes its event back.}
      - {name: delivery_id, data_type: bigint, description: The row of deliveries.}
      - {name: path, data_type: varchar, description: The file's path under inbox/.}
      - {name: line, data_type: bigint, description: The row's line in its file.}
      - {name: landed_at, data_type: timestamp, description: When its delivery landed.}
      - {name: fate, data_type: varchar, description: "current, superseded, void, quarantined, filtered or withdrawn."}
      - {name: reason, data_type: varchar, description: Why it is quarantined.}
