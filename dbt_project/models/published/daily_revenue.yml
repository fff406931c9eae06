models:
  - name: daily_revenue
    description: One row per date and carrier that has facts.
    config: {meta: {unique_key: [event_date, carrier_id]}}
    columns:
      - {name: event_date, data_type: date, description: In the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL for facts with a blank carrier.}
      - {name: row_count, data_type: bigint, description: Fact rows.}
      - {name: revenue, data_type: "decimal(38, 4)", description: Their revenue.}
      - {name: carrier_cost, data_type: "decimal(38, 4)", description: Their carrier cost.}
