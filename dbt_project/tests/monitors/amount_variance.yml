data_tests:
  - name: amount_variance
    description: Each carrier's amounts in each new file are of their usual size.
    config:
      meta:
        asset: raw_events
        settings:
          severity: {default: hold}
          threshold: {default: 10, above: 1}  # a factor, up or down
          min_rows: {default: 100, min: 1}
        same_finding: [delivery_id, carrier_id]
        stands_for: delivery_id
        actions:
          - advice: "If the amounts are wrong, withdraw the file and ask for a new one:"
            command: withdraw {file} --reason {check}
