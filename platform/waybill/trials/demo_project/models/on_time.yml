models:
  - name: on_time
    description: One row per day and carrier, with how many of its deliveries kept their promise.
    config: {meta: {dagster: {group: warehouse}}}
    columns:
      - name: event_date
        description: The day of delivery.
        data_tests: [not_null]
      - {name: carrier_id, description: Who delivered.}
      - {name: delivered, description: Deliveries that had a promised date.}
      - {name: on_time, description: Those that came on or before it.}
