models:
  - name: variances
    description: One row per date, carrier and kind. The kinds add up to `invoiced - settled` in `reconciliation`.
    config: {meta: {unique_key: [event_date, carrier_id, kind]}}
    columns:
      - {name: event_date, data_type: date, description: "The parcel's day, or else the line's date."}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - name: kind
        data_type: varchar
        description: >
          A kind of dispute; unaudited; fee; release; by_day, for the lines that name no shipment; or rate, for
          under-billing, credits and differences too small to dispute.
      - {name: amount, data_type: "decimal(38, 4)", description: Positive is more cost.}
