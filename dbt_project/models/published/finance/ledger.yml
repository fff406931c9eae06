models:
  - name: ledger
    description: >
      One row per period, date and carrier. A frozen period never moves, and from books_start on it sums to the fact.
    config: {meta: {unique_key: [period, event_date, carrier_id, is_adjustment]}}
    columns:
      - {name: period, data_type: varchar, description: "Its name, such as 2026-03 or FY26-P03."}
      - {name: event_date, data_type: date, description: The date in the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: is_adjustment, data_type: boolean, description: "The date is in an earlier period, which was frozen."}
      - {name: revenue, data_type: "decimal(38, 4)", description: Booked to the period.}
      - {name: carrier_cost, data_type: "decimal(38, 4)", description: Booked to the period.}
