data_tests:
  - name: unrated_parcels
    description: Under [rating], every parcel has a cost, its own or its tariff's.
    config:
      meta:
        asset: fct_shipments
        settings: {}
        same_finding: [event_date, carrier_id]
        stands_for: event_date
        actions:
          - advice: "Add what the tariff lacks to inbox/tariffs/, or send the parcels again with what they lack. Then:"
            command: run
