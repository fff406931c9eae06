data_tests:
  - name: row_count_variance
    description: Each touched day that has ended is near the median of the days before it, and no carrier is behind.
    config:
      meta:
        asset: fct_shipments
        settings:
          threshold: {default: 0.5}
          baseline: {default: trailing, choices: [trailing, weekday]}
          ignore_carriers: {default: []}
        same_finding: [event_date, carrier_id]
        stands_for: event_date
        actions:
          - advice: "See which files made the day. Ask for one that is missing, or withdraw a wrong one:"
            command: explain {last_date}
          - advice: "To keep later loads from readers until then, pause:"
            command: pause --reason {check}
