data_tests:
  - name: quarantine_rate
    description: Few of each new file's rows are quarantined, in any feed.
    config:
      meta:
        asset: raw_events
        # A cost file makes no candidate, and must be judged all the same.
        runs_every_time: true
        settings:
          threshold: {default: 0.01, max: 1}
        same_finding: [delivery_id, carrier_id]
        stands_for: delivery_id
        actions:
          - advice: "See why:"
            command: sql "select path, reason, count(*) from quarantine where delivery_id in ({delivery_ids}) group by all"
          - advice: "If a setting mends it, change that and reread the source. Else withdraw the file:"
            command: withdraw {file} --reason {check}
