models:
  - name: waivers
    description: One row per failure that `accept` has waived. A waiver ends when the failure's figures change.
    config: {meta: {export: {blank: [detail]}}}
    columns:
      - {name: check_name, data_type: varchar, description: The monitor that held publication.}
      - {name: event_date, data_type: date, description: "The date that was measured, if any."}
      - {name: carrier_id, data_type: varchar, description: "The carrier that was measured, if any."}
      - {name: delivery_id, data_type: bigint, description: "The file that was judged, if any."}
      - {name: value, data_type: double, description: What was measured.}
      - {name: detail, data_type: varchar, description: The same in words.}
      - {name: action_id, data_type: bigint, description: The row of actions.}
      - {name: accepted_by, data_type: varchar, description: --by.}
      - {name: reason, data_type: varchar, description: --reason.}
      - {name: accepted_at, data_type: timestamp, description: The run's clock.}
