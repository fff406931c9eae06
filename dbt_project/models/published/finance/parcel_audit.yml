models:
  - name: parcel_audit
    description: >
      One row per billed parcel, from books_start on. Amounts are in the home's currency, at the bill's rate where the
      parcel is audited in another. The three `due_to` columns add up to `difference`.
    config:
      meta:
        unique_key: [carrier_id, shipment_id, event_date]
        export: {by: event_date}
    columns:
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: shipment_id, data_type: varchar, description: "The parcel, as its facts spell it, or its lead."}
      - {name: event_date, data_type: date, description: "The parcel's day, or else its first line's date."}
      - name: expected
        data_type: decimal(38, 4)
        description: The sum of its facts' carrier_cost. NULL where none has one, or one lacks its rate.
      - name: billed
        data_type: decimal(38, 4)
        description: Its lines, net of credits and without fees. NULL while one lacks its rate.
      - name: difference
        data_type: decimal(38, 4)
        description: Positive is billed over. Without `expected`, it is the amount in dispute, or NULL.
      - name: status
        data_type: varchar
        description: Its kind in `disputes` if it has one, and otherwise correct, under_billed or unaudited.
      - name: due_to_rate
        data_type: decimal(38, 4)
        description: The part that the billed zone and weight don't explain.
      - name: due_to_zone
        data_type: decimal(38, 4)
        description: The tariff at the billed zone, less that at ours, both at the billed weight.
      - name: due_to_weight
        data_type: decimal(38, 4)
        description: The tariff at the billed weight, less that at ours, both in our zone.
      - {name: currency, data_type: varchar, description: The currency that it is audited in.}
      - {name: original_expected, data_type: "decimal(38, 4)", description: "`expected` in that currency."}
      - {name: original_billed, data_type: "decimal(38, 4)", description: "`billed` in that currency."}
      - {name: original_difference, data_type: "decimal(38, 4)", description: "`difference` in that currency."}
      - {name: has_parcel, data_type: boolean, description: False for an id that is billed and belongs to no parcel.}
