models:
  - name: reconciliation
    description: "One row per date and carrier: the published carrier cost against the invoices."
    config: {meta: {unique_key: [event_date, carrier_id]}}
    columns:
      - {name: event_date, data_type: date, description: The date in the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: fact_cost, data_type: "decimal(38, 4)", description: The facts' carrier_cost.}
      - name: billed_cost
        data_type: decimal(38, 4)
        description: A parcel's bill counts on the dates of its costs, and its difference on its day.
      - {name: difference, data_type: "decimal(38, 4)", description: "billed_cost less fact_cost, exchange included."}
      - {name: status, data_type: varchar, description: "matched, unbilled, unaudited or break."}
      - {name: tolerance, data_type: "decimal(38, 4)", description: The greater of the two tolerances for this row.}
      - name: overbilled_shipments
        data_type: decimal(38, 4)
        description: The day's disputes, where they make it a break.
      - {name: due_date, data_type: date, description: The last day of the billing lag. NULL where no bill falls due.}
      - name: overbilled_day
        data_type: decimal(38, 4)
        description: What lines without a shipment exceed, where that makes it a break.
      - {name: overdue, data_type: "decimal(38, 4)", description: "The accrual, where its age makes it a break."}
      - {name: accrued, data_type: "decimal(38, 4)", description: Cost that is not billed yet.}
      - name: released
        data_type: decimal(38, 4)
        description: Cost that is no longer accrued, by `resolve --release`.
      - name: invoiced
        data_type: decimal(38, 4)
        description: The lines whose parcel's day, or else own date, is this one.
      - name: settled
        data_type: decimal(38, 4)
        description: The cost that leaves the accrual with them, at the bill's rate. invoiced less this is variance.
