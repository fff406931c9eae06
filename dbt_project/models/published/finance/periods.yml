models:
  - name: periods
    description: One row per period, with its approvals.
    config: {meta: {primary_key: [period]}}
    columns:
      - {name: period, data_type: varchar, description: "Its name, such as 2026-03 or FY26-P03."}
      - {name: status, data_type: varchar, description: "open, signed_off or closed."}
      - {name: version, data_type: bigint, description: The version at which it is frozen.}
      - {name: signed_off_by, data_type: varchar, description: "As given to `signoff`."}
      - {name: closed_by, data_type: varchar, description: "As given to `close`."}
      - {name: signed_off_at, data_type: timestamp, description: That run's clock.}
      - {name: closed_at, data_type: timestamp, description: That run's clock.}
      - name: covered_by
        data_type: varchar
        description: The first period to be signed off, where that froze this one too.
      - {name: statement_sha256, data_type: varchar, description: "Of the page that `close` stored."}
      - {name: start_date, data_type: date, description: Its first day. Sort by this and not by the name.}
      - {name: end_date, data_type: date, description: Its last day.}
