models:
  - name: invoice_lines
    description: One row per cost line that counts, taxes apart, with the columns that [columns.costs] declares.
    # A contract can't list the declared columns.
    config:
      contract: {enforced: false}
      meta:
        export: {by: event_date}
    columns:
      - {name: invoice_id, data_type: varchar, description: "As delivered, or under each_file the file's name."}
      - {name: carrier_id, data_type: varchar, description: In the spelling that the facts have.}
      - {name: shipment_id, data_type: varchar, description: As delivered.}
      - {name: event_date, data_type: date, description: "As delivered, or else the day on which its file landed."}
      - {name: charge_code, data_type: varchar, description: As delivered.}
      - name: amount
        data_type: decimal(18, 4)
        description: "In the home's currency at the rate of event_date, or NULL without one. Negative for a credit."
      - {name: delivery_id, data_type: bigint, description: "The file, in `deliveries`."}
      - {name: line, data_type: bigint, description: Its line in that file.}
      - {name: currency, data_type: varchar, description: "The line's own, or the home's where it names none."}
      - {name: original_amount, data_type: "decimal(18, 4)", description: "As delivered, in `currency`."}
