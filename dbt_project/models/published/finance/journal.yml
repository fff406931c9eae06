models:
  - name: journal
    description: One row per line of each period's journal. An open period's can still change.
    config: {meta: {primary_key: [period, line]}}
    columns:
      - {name: period, data_type: varchar, description: "Its name, such as 2026-03 or FY26-P03."}
      - {name: line, data_type: bigint, description: Their order.}
      - {name: account, data_type: varchar, description: "A key of [accounts]."}
      - {name: debit, data_type: "decimal(38, 4)", description: Rounded to the currency's minor unit.}
      - {name: credit, data_type: "decimal(38, 4)", description: Rounded to the currency's minor unit.}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: memo, data_type: varchar, description: What is booked.}
