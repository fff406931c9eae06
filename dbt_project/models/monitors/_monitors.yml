version: 2

models:
  - name: int_delivered_amounts
    description: >
      One row per reading, carrier, event type and kind of amount, with the median amount. Each reading is measured
      once, so a carrier's usual amounts are known without reading its history.
    config: {meta: {dagster: {group: monitors}}}
  - name: int_repeated_rows
    description: >
      One row per unpublished reading, date and carrier with rows that were delivered before.
    config: {meta: {dagster: {group: monitors}}}
