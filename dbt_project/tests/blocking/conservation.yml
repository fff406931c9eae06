data_tests:
  - name: conservation
    description: Rows, money and a checksum agree between raw and the candidate, and each day equals its logged changes.
    config:
      meta:
        asset: fct_shipments
        same_finding: [event_date, carrier_id]
        actions:
          - advice: "Backfill those dates from raw:"
            command: backfill {first_date} {last_date}
          - advice: "Where it names no dates, run again, which rebuilds the whole candidate:"
            command: run
