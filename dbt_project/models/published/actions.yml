models:
  - name: actions
    description: One row per thing that a person did.
    config: {meta: {primary_key: [action_id]}}
    columns:
      - {name: action_id, data_type: bigint, description: Counted from 1.}
      - {name: action, data_type: varchar, description: The command.}
      - {name: subject, data_type: varchar, description: What it was done to.}
      - {name: done_by, data_type: varchar, description: "--by, or else the system's user."}
      - {name: reason, data_type: varchar, description: --reason.}
      - {name: done_at, data_type: timestamp, description: The run's clock.}
      - {name: recorded_at, data_type: timestamp, description: The real clock.}
      - {name: system_user, data_type: varchar, description: Who ran the command.}
