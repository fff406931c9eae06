version: 2

models:
  - name: int_carrier_ranges
    description: One row per version of a carrier that has records, as half-open ranges that cover all time.
    config: {meta: {dagster: {group: carriers}}}
  - name: int_pending_keys
    description: >
      One row per key whose fact row may differ from the published one, looked up in all history. A night, a backfill,
      a withdrawal and a back-dated carrier differ only in which keys are here.
    config: {meta: {dagster: {group: shipments}}}
  - name: int_winners
    description: >
      One row per pending key. The winner has the greatest `updated_at` (the landing time where blank), then the later
      delivery, then the later line.
    config: {meta: {dagster: {group: shipments}}}
  - name: int_member_days
    description: One row per date and carrier version, counted from the fact on each date that the candidate touched.
    config: {meta: {dagster: {group: warehouse}}}
