models:
  - name: parcels
    description: >
      One row per parcel, which is one carrier's facts of an id, cut where they are more than id_reuse_days apart. In
      the home it is worked out when it is read, so filter it by shipment_id or first_event_date.
    config:
      meta:
        unique_key: [first_event_date, shipment_id, carrier_id]
        export: {by: first_event_date}
    columns: &columns
      - {name: carrier_id, data_type: varchar, description: NULL where blank.}
      - {name: shipment_id, data_type: varchar, description: "Not unique, since carriers share ids and use them again."}
      - {name: status, data_type: varchar, description: The type of its latest event.}
      - {name: first_event_at, data_type: timestamp, description: UTC.}
      - {name: delivered_at, data_type: timestamp, description: "Of its delivered event or X12's d1, in UTC."}
      - {name: transit_hours, data_type: double, description: From first_event_at to delivered_at.}
      - {name: revenue, data_type: "decimal(38, 4)", description: Of all its events. NULL where none has any.}
      - {name: carrier_cost, data_type: "decimal(38, 4)", description: Of all its events. NULL where none has any.}
      - name: billed
        data_type: decimal(38, 4)
        description: The freight that invoices charge for it, or NULL. Of several pieces one has it all, and the rest 0.
      - name: margin
        data_type: decimal(38, 4)
        description: Revenue less the bill, or else less carrier_cost. NULL where either side is not known.
      - {name: first_event_date, data_type: date, description: The date of first_event_at in the business time zone.}
      - {name: last_event_at, data_type: timestamp, description: "Of its latest event, in UTC."}

  - name: all_parcels
    description: >
      The rows of parcels, worked out in one pass. That is quicker for all of history, but no date narrows what is read.
    config:
      meta:
        export: false
    columns: *columns
