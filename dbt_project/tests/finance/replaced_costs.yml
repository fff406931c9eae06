data_tests:
  - name: replaced_costs
    description: No group of cost lines has just been replaced by another amount.
    config:
      meta:
        asset: raw_costs
        same_finding: [event_date, carrier_id, detail]
        actions:
          - advice: "A corrected invoice needs nothing. If both amounts are owed, send the second under its own invoice_id, and withdraw the later of these files:"
            command: sql "select delivery_id, path from deliveries where feed = 'costs' order by 1 desc"
