data_tests:
  - name: null_foreign_keys
    description: Every fact points at a version of its own carrier.
    config:
      meta:
        asset: fct_shipments
        same_finding: [event_date, carrier_id]
        actions:
          - advice: "Backfill those dates from raw:"
            command: backfill {first_date} {last_date}
          - advice: "Where it names no dates, run again, which rebuilds the whole candidate:"
            command: run
