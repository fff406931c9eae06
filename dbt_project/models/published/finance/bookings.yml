models:
  - name: bookings
    description: The rows of `changes`, each with the period that it is booked to.
    columns:
      - {name: version, data_type: bigint, description: "As in `changes`."}
      - {name: event_date, data_type: date, description: The date in the business time zone.}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: cause, data_type: varchar, description: "As in `changes`."}
      - {name: rows_changed, data_type: bigint, description: "As in `changes`."}
      - {name: row_delta, data_type: bigint, description: "As in `changes`."}
      - {name: revenue_delta, data_type: "decimal(38, 4)", description: "As in `changes`."}
      - {name: cost_delta, data_type: "decimal(38, 4)", description: "As in `changes`."}
      - {name: period, data_type: varchar, description: "Its name, or NULL after the calendar's end."}
      - {name: is_adjustment, data_type: boolean, description: "The date is in an earlier period, which was frozen."}
      - name: bridge_step
        data_type: varchar
        description: "The statement's step: the cause, or adjustment. NULL where no amount moved."
