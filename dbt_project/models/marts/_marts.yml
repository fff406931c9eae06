version: 2

models:
  - name: shipment_changes
    description: >
      The candidate's change set: one row per fact row that it adds or removes, with the cause. Publishing appends it
      to the log that readers see.
    config: {meta: {dagster: {group: shipments}}}
    columns:
      - {name: version, description: The version that this change makes.}
      - {name: sign, description: 1 for a row that is added and -1 for one that is removed.}
      - {name: cause, description: "new, late, correction, void, withdrawal, carrier_change or rebuild."}
      - {name: delivery_id, description: "The delivery that won, was withdrawn or restored, or moved the carrier."}
  - name: changes
    description: One row per date, carrier and cause. The sums of the candidate's change set.
    config: {meta: {dagster: {group: warehouse}}}
  - name: dim_carrier
    description: >
      One row per version of a carrier (Type 2), with an inferred member for each carrier that only facts know, and one
      fixed member for facts with a blank carrier.
    config: {meta: {dagster: {group: warehouse}}}
    columns:
      - {name: carrier_key, description: Depends on carrier_id and effective_start alone.}
      - {name: effective_start, description: Included. A carrier's first version starts at 1900-01-01.}
      - {name: effective_end, description: Not included. A carrier's last version ends at 9999-12-31.}
      - {name: is_inferred, description: Facts name this carrier and no record does yet.}
  - name: fct_shipments
    description: >
      One row per shipment and event type, in daily partitions by `event_date`. Only changed rows are written.
      Materializing a range of days rebuilds them from raw; readers see the result once it is published.
    config: {meta: {dagster: {group: warehouse}}}
    columns:
      - {name: shipment_id, description: With event_type the natural key.}
      - {name: event_type, description: Trimmed and in lower case.}
      - {name: event_timestamp, description: UTC.}
      - {name: event_date, description: The event's date in the business time zone.}
      - {name: carrier_key, description: The version of dim_carrier in force at event_timestamp.}
      - {name: revenue, description: NULL where blank or where the event type is not billable.}
      - {name: carrier_cost, description: NULL where blank or where the event type is not billable.}
      - {name: restated_at, description: When the row's last change with a cause other than new was published.}
  - name: daily_revenue
    description: One row per date and carrier, with its rows, revenue and carrier cost.
    config: {meta: {dagster: {group: warehouse}}}
