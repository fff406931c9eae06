version: 2

snapshots:
  - name: snap_reports
    description: >
      One row per report, version and line. A new fingerprint closes all of a report's rows and stores it again whole,
      so a removed row is gone from the new version and still in the old.
    config: {meta: {dagster: {group: reports}}}
