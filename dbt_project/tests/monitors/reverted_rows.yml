data_tests:
  - name: reverted_rows
    description: No old row, sent again without updated_at, undoes its own correction.
    config:
      meta:
        asset: raw_events
        settings: {}
        same_finding: [delivery_id, carrier_id]
        actions:
          - advice: "To put the corrections back, withdraw the file and ask for its new rows alone:"
            command: withdraw {file} --reason {check}
