data_tests:
  - name: duplicate_rate
    description: Few of each new file's rows were delivered before.
    config:
      meta:
        asset: raw_events
        settings:
          threshold: {default: 0.05, max: 1}
        same_finding: [delivery_id, carrier_id]
        actions:
          - advice: "Nothing counts twice. If the file was sent by mistake, withdraw it:"
            command: withdraw {file} --reason {check}
