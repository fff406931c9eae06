data_tests:
  - name: freshness
    description: The newest event is recent, and no carrier that reports daily has gone silent.
    config:
      meta:
        asset: fct_shipments
        runs_every_time: true
        settings:
          threshold: {default: 26}  # hours
          silent_days: {default: 1, min: 1}
          ignore_carriers: {default: []}
        same_finding: [event_date, carrier_id]
        actions:
          - advice: "Ask for the missing files, and load them once they are in the inbox:"
            command: run
          - advice: "To keep later loads from readers until then, pause:"
            command: pause --reason {check}
