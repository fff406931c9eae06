version: 2

models:
  - name: stg_event_readings
    description: >
      One row per reading of a status file. `pending_cause` says how it differs from what the published version saw:
      `arrival`, `withdrawal` (or a restore), `rebuild` (read again), or NULL.
    config: {meta: {dagster: {group: shipments}}}
  - name: stg_events
    description: One row per delivered row of a pending key with history, and whether its reading still counts.
  - name: stg_first_events
    description: One row per new delivered row that is the only one of its key.
    config: {meta: {dagster: {group: shipments}}}
  - name: carrier_records
    description: >
      One row per carrier, `effective_start` and sync stamp ever delivered, so that no record is lost when two arrive
      between runs.
    config: {meta: {dagster: {group: carriers}}}
  - name: stg_carriers
    description: The staged snapshot. It holds back each record whose sync may still be running.
    config: {meta: {dagster: {group: carriers}}}
