version: 2

# A monitor that judges a file also selects delivery_id. `detail` holds the figures that were measured, and never the
# clock: a waiver lasts until the detail changes.
data_tests:
  - name: row_count_variance
    description: Each touched day that has ended is near the median of the days before it.
    config: {meta: {dagster: {ref: {name: daily_revenue}}}}
  - name: freshness
    description: The newest event is recent, and no carrier that reports daily has gone silent.
    config: {meta: {runs_every_time: true, dagster: {ref: {name: daily_revenue}}}}
  - name: late_events
    description: Few of each carrier's first rows are for days that had ended when the last version was published.
    config: {meta: {dagster: {ref: {name: changes}}}}
  - name: duplicate_rate
    description: Few of each new delivery's rows were delivered before.
    config: {meta: {dagster: {ref: {name: int_repeated_rows}}}}
  - name: reverted_rows
    description: No old row, sent again without updated_at, undoes its own correction.
    config: {meta: {dagster: {ref: {name: int_repeated_rows}}}}
  - name: quarantine_rate
    description: Few of each new delivery's rows are quarantined, in any feed.
    # A cost file makes no candidate, and must be judged all the same.
    config: {meta: {runs_every_time: true, dagster: {ref: {name: stg_event_readings}}}}
  - name: inferred_carriers
    description: Every carrier that facts name has a record.
    config: {meta: {dagster: {ref: {name: dim_carrier}}}}
  - name: missing_carriers
    description: No changed fact has a blank carrier.
    config: {meta: {dagster: {ref: {name: daily_revenue}}}}
  - name: repeated_amounts
    description: Few shipments carry one amount on several event types, which would count it several times.
    config: {meta: {dagster: {ref: {name: int_delivered_amounts}}}}
  - name: amount_variance
    description: Each carrier's amounts in each new delivery are of their usual size.
    config: {meta: {dagster: {ref: {name: int_delivered_amounts}}}}
