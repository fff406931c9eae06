data_tests:
  - name: missing_carriers
    description: No changed fact has a blank carrier.
    config:
      meta:
        asset: fct_shipments
        settings: {}
        same_finding: [event_date, carrier_id]
        stands_for: event_date
        actions:
          - advice: "Find the files. Set a carrier_id under `constants` and reread, or withdraw them:"
            command: explain {last_date}
          - advice: "To keep later loads from readers until then, pause:"
            command: pause --reason {check}
