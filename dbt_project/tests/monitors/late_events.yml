data_tests:
  - name: late_events
    description: Few of each carrier's first rows are for days that had ended when the last version was published.
    config:
      meta:
        asset: fct_shipments
        settings:
          threshold: {default: 0.1, max: 1}
          ignore_carriers: {default: []}
        same_finding: [event_date, carrier_id, against_version]
        actions:
          - advice: "See which files changed the day:"
            command: explain {last_date}
          - advice: "A known late batch can stay. If it should not have come, withdraw it:"
            command: withdraw {file} --reason {check}
