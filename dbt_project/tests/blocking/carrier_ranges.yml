data_tests:
  - name: carrier_ranges
    description: Each carrier's versions cover all time, with no overlap and no gap.
    config:
      meta:
        asset: dim_carrier
        same_finding: [event_date, carrier_id]
        actions:
          - advice: "Run again, which rebuilds the whole candidate:"
            command: run
