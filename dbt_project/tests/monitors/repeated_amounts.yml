data_tests:
  - name: repeated_amounts
    description: Few shipments carry one amount on several event types, which would count it several times.
    config:
      meta:
        asset: fct_shipments
        settings:
          threshold: {default: 0.2, max: 1}
          min_shipments: {default: 10, min: 1}
        same_finding: [carrier_id]
        actions:
          - advice: "Revenue counts several times. Set billable_events in waybill.toml, then:"
            command: run
          - advice: "To keep later loads from readers until then, pause:"
            command: pause --reason {check}
