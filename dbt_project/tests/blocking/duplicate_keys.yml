data_tests:
  - name: duplicate_keys
    description: No touched key has more than one fact row.
    config:
      meta:
        asset: fct_shipments
        same_finding: [event_date, carrier_id]
        actions:
          - advice: "Backfill those dates from raw:"
            command: backfill {first_date} {last_date}
          - advice: "Where it names no dates, run again, which rebuilds the whole candidate:"
            command: run
