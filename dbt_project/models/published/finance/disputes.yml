models:
  - name: disputes
    description: >
      One row per parcel that stands billed for more than it should be. Amounts are in the home's currency, at the
      bill's rate where the parcel is audited in another.
    columns:
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: shipment_id, data_type: varchar, description: The parcel.}
      - {name: event_date, data_type: date, description: "The parcel's day, or else its first line's date."}
      - name: kind
        data_type: varchar
        description: >
          over_billed, duplicate, voided, not_shipped, awaiting_events until those are due, or ambiguous where several
          parcels fit.
      - name: expected
        data_type: decimal(38, 4)
        description: The sum of its facts' carrier_cost. NULL where none has one.
      - {name: billed, data_type: "decimal(38, 4)", description: "Its lines, net of credits."}
      - {name: difference, data_type: "decimal(38, 4)", description: The amount in question. Positive is billed over.}
      - {name: invoice_ids, data_type: varchar, description: "In order, with commas between."}
      - {name: break_id, data_type: bigint, description: "Its day's break, where there is one."}
      - {name: currency, data_type: varchar, description: The currency that it is audited in.}
      - {name: original_expected, data_type: "decimal(38, 4)", description: "`expected` in that currency."}
      - {name: original_billed, data_type: "decimal(38, 4)", description: "`billed` in that currency."}
      - {name: original_difference, data_type: "decimal(38, 4)", description: "`difference` in that currency."}
      - name: status
        data_type: varchar
        description: open, claimed or written_off. It is open again once the parcel is charged more.
      - {name: claim_by, data_type: date, description: "Its line's date, plus the carrier's claim_days."}
      - {name: claim_id, data_type: bigint, description: "Its number in `claims`, once someone has decided on it."}
