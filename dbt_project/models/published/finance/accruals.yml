models:
  - name: accruals
    description: One row per period and carrier. opening + incurred - invoiced + variance + exchange = closing.
    config: {meta: {unique_key: [period, carrier_id]}}
    columns:
      - {name: period, data_type: varchar, description: "Its name, such as 2026-03 or FY26-P03."}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: opening, data_type: "decimal(38, 4)", description: The last period's closing.}
      - {name: incurred, data_type: "decimal(38, 4)", description: "The ledger's carrier cost, adjustments included."}
      - name: invoiced
        data_type: decimal(38, 4)
        description: The lines for parcels up to this period, less what earlier periods invoiced.
      - name: variance
        data_type: decimal(38, 4)
        description: What they differ from the cost that they settle. Positive is more cost.
      - {name: closing, data_type: "decimal(38, 4)", description: "The cost that no line has settled, revalued."}
      - name: exchange
        data_type: decimal(38, 4)
        description: What moving rates added to the cost that was settled or is still accrued. Positive is a loss.
