models:
  - name: disputes
    description: One row per parcel that stands billed for more than it should be.
    columns:
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: shipment_id, data_type: varchar, description: The parcel.}
      - {name: event_date, data_type: date, description: "The parcel's day, or else its first line's date."}
      - name: kind
        data_type: varchar
        description: over_billed, duplicate, not_shipped, or ambiguous for a blank carrier and several parcels.
      - name: expected
        data_type: decimal(38, 4)
        description: The sum of its facts' carrier_cost. NULL where none has one.
      - {name: billed, data_type: "decimal(38, 4)", description: "Its lines, net of credits."}
      - {name: difference, data_type: "decimal(38, 4)", description: The amount in question. Positive is billed over.}
      - {name: invoice_ids, data_type: varchar, description: "In order, with commas between."}
      - {name: break_id, data_type: bigint, description: "Its day's break, where there is one."}
