models:
  - name: silent_days
    description: One row per carrier and day on which, by its own habit, it should have had events.
    columns:
      - {name: period, data_type: varchar, description: "Its name, such as 2026-03 or FY26-P03."}
      - {name: carrier_id, data_type: varchar, description: The carrier.}
      - {name: event_date, data_type: date, description: The date in the business time zone.}
      - {name: noticed_after, data_type: date, description: It counts as silent once this day has ended.}
