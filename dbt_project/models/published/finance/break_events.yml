models:
  - name: break_events
    description: One row per opening, reopening, resolution, release and clearing of a break.
    config: {meta: {primary_key: [event_id]}}
    columns:
      - {name: event_id, data_type: bigint, description: Their order.}
      - {name: break_id, data_type: bigint, description: "In `breaks`."}
      - {name: kind, data_type: varchar, description: The break's.}
      - {name: event_date, data_type: date, description: The break's.}
      - {name: carrier_id, data_type: varchar, description: The break's.}
      - {name: event, data_type: varchar, description: "opened, reopened, resolved, released or cleared."}
      - {name: happened_at, data_type: timestamp, description: The run's clock.}
      - name: amount
        data_type: decimal(38, 4)
        description: The break's difference then, or the variance that a release made.
      - {name: done_by, data_type: varchar, description: NULL where the numbers did it.}
      - {name: reason, data_type: varchar, description: "As given to `resolve`."}
