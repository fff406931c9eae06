models:
  - name: booked_invoices
    description: The charges and the credits of each date, carrier and invoice. They add up to `reconciliation.invoiced`.
    config: {meta: {unique_key: [event_date, carrier_id, invoice_id, is_credit, shipment_id]}}
    columns:
      - {name: event_date, data_type: date, description: "The parcel's day, or else the line's date."}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: invoice_id, data_type: varchar, description: "As in `invoice_lines`."}
      - {name: amount, data_type: "decimal(38, 4)", description: In the home's currency.}
      - {name: is_credit, data_type: boolean, description: The amount is negative.}
      - {name: shipment_id, data_type: varchar, description: The parcel that is credited. NULL for charges.}
