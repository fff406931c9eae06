models:
  - name: breaks
    description: One row per kind, date and carrier that has ever broken, with its owner and status.
    config: {meta: {primary_key: [break_id]}}
    columns:
      - {name: break_id, data_type: bigint, description: It stays the same when the break reopens.}
      - {name: kind, data_type: varchar, description: cost or restatement.}
      - {name: event_date, data_type: date, description: The date in the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - name: difference
        data_type: decimal(38, 4)
        description: The amount in question. Positive is billed over, or revenue gained.
      - {name: owner, data_type: varchar, description: "From [reconciliation]."}
      - {name: opened_at, data_type: timestamp, description: When it last opened.}
      - {name: status, data_type: varchar, description: "open, resolved by a person, or cleared by the numbers."}
      - {name: age_days, data_type: bigint, description: "From opened_at until it was settled, or until the last run."}
      - {name: overbilled_shipments, data_type: "decimal(38, 4)", description: The part that is disputes.}
      - {name: settled_at, data_type: timestamp, description: When it was resolved or cleared.}
      - {name: resolved_by, data_type: varchar, description: Who resolved it.}
      - {name: reason, data_type: varchar, description: Why.}
      - {name: overbilled_day, data_type: "decimal(38, 4)", description: The part that is lines without a shipment.}
      - name: overdue
        data_type: decimal(38, 4)
        description: The accrual that is past the billing lag. It counts minus.
      - {name: period, data_type: varchar, description: The period whose sign-off it stops while it is open.}
