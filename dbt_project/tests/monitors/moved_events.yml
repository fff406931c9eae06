data_tests:
  - name: moved_events
    description: No correction moves an event by more than 60 days.
    config:
      meta:
        asset: fct_shipments
        settings: {days: {default: 60, min: 1, max: 36500}}
        same_finding: [delivery_id, carrier_id]
        actions:
          - advice: "If ids are used again, set id_reuse_days in waybill.toml, which brings the earlier parcels back. Then:"
            command: run
