version: 2

snapshots:
  - name: snap_carriers
    description: The dbt snapshot of the carrier records. `dbt_snapshot_at` is the clock of the run that saw each version.
    config: {meta: {dagster: {group: carriers}}}
