models:
  - name: check_results
    description: >
      One row per thing that a check measured, in any run. A check with nothing to measure has one that says that it
      passed.
    config: {meta: {export: {blank: [detail]}}}
    columns:
      - {name: checked_at, data_type: timestamp, description: The run's clock.}
      - {name: check_name, data_type: varchar, description: "Waybill's check, or a test of the home's own."}
      - {name: event_date, data_type: date, description: "The date that was measured, if any."}
      - {name: carrier_id, data_type: varchar, description: "The carrier that was measured, if any."}
      - {name: passed, data_type: boolean, description: "False for a failure, waived or not."}
      - {name: severity, data_type: varchar, description: "block, hold or warn."}
      - {name: value, data_type: double, description: What was measured.}
      - {name: detail, data_type: varchar, description: The same in words.}
      - {name: delivery_id, data_type: bigint, description: "The file that was judged, if any."}
      - {name: run_id, data_type: bigint, description: The run that checked.}
