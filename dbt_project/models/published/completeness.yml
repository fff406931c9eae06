models:
  - name: completeness
    description: >
      Is this day final? One row per carrier and date of the last six weeks, with what has come and what is expected in
      the end. The estimates are NULL until seven of the carrier's dates have been seen filling up, and are never booked.
    config:
      meta:
        unique_key: [event_date, carrier_id]
    columns:
      - {name: event_date, data_type: date, description: In the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL for facts with a blank carrier.}
      - {name: row_count, data_type: bigint, description: Fact rows so far. 0 where nothing has come yet.}
      - {name: revenue, data_type: "decimal(38, 4)", description: Their revenue.}
      - {name: expected_rows, data_type: bigint, description: The rows that the date is expected to end with.}
      - {name: expected_revenue, data_type: "decimal(38, 4)", description: The revenue that it is expected to end with.}
      - {name: revenue_low, data_type: "decimal(38, 4)", description: The start of the 90% range of that revenue.}
      - {name: revenue_high, data_type: "decimal(38, 4)", description: The end of that range.}
      - {name: as_of, data_type: date, description: The day of the last load that was not held.}
      - name: ranges_tried
        data_type: bigint
        description: >
          How many of the carrier's ranges of the last six weeks, for dates up to three days old, have been put to the test.
          It is the same on each of its rows.
      - {name: ranges_held, data_type: bigint, description: How many of those held the final revenue.}
