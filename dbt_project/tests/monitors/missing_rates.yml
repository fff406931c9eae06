data_tests:
  - name: missing_rates
    description: Every fact's amount in another currency has an exchange rate.
    config:
      meta:
        asset: fct_shipments
        settings: {}
        same_finding: [event_date, carrier_id]
        stands_for: event_date
        actions:
          - advice: "Add the rates to inbox/exchange_rates/. The amounts are converted when you load them:"
            command: run
