models:
  - name: fct_shipments
    description: >
      One row per shipment and event type, or per stretch of them under repeating_events and id_reuse_days. It is in
      daily partitions by `event_date`, and materializing a range of days rebuilds them from raw.
    config:
      meta:
        declared: events
        primary_key: [event_date, shipment_id, event_type, event_timestamp, carrier_key]
        export: {by: event_date, log: shipment_changes}
    columns:
      - {name: shipment_id, data_type: varchar, description: "Trimmed, in its own case, after its source's id_prefix."}
      - {name: event_type, data_type: varchar, description: Trimmed and in lower case.}
      - {name: event_timestamp, data_type: timestamp, description: UTC.}
      - {name: event_date, data_type: date, description: The event's date in the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL where blank.}
      - {name: carrier_key, data_type: bigint, description: The version of dim_carrier in force at event_timestamp.}
      - {name: hub_id, data_type: varchar, description: Where the event took place.}
      - name: revenue
        data_type: decimal(18, 4)
        description: In the home's currency. NULL where it is blank, is not billable or lacks its exchange rate.
      - name: carrier_cost
        data_type: decimal(18, 4)
        description: Likewise. Under [rating], a parcel that states none has its tariff's.
      - name: restated_at
        data_type: timestamp
        description: When the row's last change with a cause other than new was published.
      - name: currency
        data_type: varchar
        description: That of original_revenue, or of the cost where there is no revenue.
      - {name: original_revenue, data_type: "decimal(18, 4)", description: Before it was converted.}
      - name: cost_currency
        data_type: varchar
        description: That of original_carrier_cost, or of the revenue where there is no cost.
      - name: original_carrier_cost
        data_type: decimal(18, 4)
        description: As stated or as the tariff gives it, before it was converted.
