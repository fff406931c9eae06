models:
  - name: changes
    description: One row per version, date, carrier and cause, with the sums of shipment_changes.
    columns:
      - {name: version, data_type: bigint, description: The version that made the change.}
      - {name: event_date, data_type: date, description: In the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL for facts with a blank carrier.}
      - name: cause
        data_type: varchar
        description: new, late, correction, void, withdrawal, carrier_change, reference_change or rebuild.
      - {name: rows_changed, data_type: bigint, description: A row that stays on its date and carrier counts once.}
      - {name: row_delta, data_type: bigint, description: Rows added less rows removed.}
      - {name: revenue_delta, data_type: "decimal(38, 4)", description: Revenue added less revenue removed.}
      - {name: cost_delta, data_type: "decimal(38, 4)", description: Carrier cost added less carrier cost removed.}
