models:
  - name: ledger_windows
    description: "One row per sign-off: the versions and dates whose changes are adjustments in the next period."
    columns:
      - {name: after_version, data_type: bigint, description: The sign-off's version.}
      - {name: through_version, data_type: bigint, description: The next sign-off's.}
      - {name: frozen_before, data_type: date, description: The first day that it left open.}
      - {name: period, data_type: varchar, description: The period that takes the adjustments.}
