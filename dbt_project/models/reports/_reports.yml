version: 2

sources:
  - name: reports
    schema: raw
    description: Undated reports, all in one shape, so that their columns are data and never SQL.
    tables:
      - name: reports
        description: >
          One row per report and line. `header` and `cells` are JSON lists of text. It holds the oldest content that
          still waits for the snapshot, so that none is lost when a report changes twice between two snapshots.
        config: {meta: {dagster: {asset_key: [raw_reports]}}}

models:
  - name: report_fingerprints
    description: One row per waiting report, with a fingerprint of its header and rows that ignores their order.
    config: {meta: {dagster: {group: reports}}}
  - name: reports_with_fingerprint
    description: One row per waiting report and line, with the fingerprint of the whole report.
    config: {meta: {dagster: {group: reports}}}
