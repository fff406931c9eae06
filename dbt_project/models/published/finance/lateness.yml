models:
  - name: lateness
    description: One row per version, date, carrier and delay of the events that were first published then.
    columns:
      - {name: period, data_type: varchar, description: "Its name, or NULL after the calendar's end."}
      - {name: version, data_type: bigint, description: The version that published them.}
      - {name: event_date, data_type: date, description: The date in the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: days_late, data_type: bigint, description: Since the morning on which they were due. 0 is on time.}
      - {name: row_count, data_type: bigint, description: How many events.}
