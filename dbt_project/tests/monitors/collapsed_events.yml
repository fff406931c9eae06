data_tests:
  - name: collapsed_events
    description: No new file has one shipment and event type at several times, with no updated_at to rank them.
    config:
      meta:
        asset: fct_shipments
        settings: {}
        same_finding: [delivery_id, carrier_id]
        actions:
          - advice: "Set repeating_events, or newest_first under the source and reread it, in waybill.toml. Then:"
            command: run
