version: 2

sources:
  - name: finance
    description: The books as the last reconciliation left them. The next state is computed from these.
    tables:
      - name: basis
        description: The version that was last reconciled.
      - name: readings
        description: Every reading of the cost feed that was taken into account, and whether it counted.
      - name: billed_days
        description: billed_days, as last settled.
      - name: breaks
        description: breaks, as last settled, with what people have resolved since.
      - name: freezes
        description: One row per signed-off month, with its version and the month after it.

  - name: change_log
    schema: published
    tables:
      - name: changes
        description: The sums of every published version's changes, by date, carrier and cause.

models:
  - name: stg_cost_lines
    description: >
      One row per delivery, invoice, carrier, date and shipment, on the dates and carriers whose cost lines or facts
      have changed since the last reconciliation.
    config: {meta: {dagster: {group: finance}}}
  - name: billed_days
    description: One row per date and carrier that has been billed. A later delivery replaces a group of lines.
    config: {meta: {dagster: {group: finance}}}
    columns:
      - {name: billed_cost, description: The sum of the lines that count.}
      - {name: names_shipments, description: Some line names a shipment.}
      - name: overbilled_shipments
        description: What named shipments were billed above their own cost, less credits that name no shipment.
  - name: reconciliation
    description: One row per date and carrier. The published carrier cost against finance's cost feed.
    config: {meta: {dagster: {group: finance}}}
    columns:
      - {name: difference, description: billed_cost less fact_cost.}
      - {name: status, description: "matched, unbilled (an accrual) or break."}
      - {name: tolerance, description: The greater of the two tolerances for this row.}
      - {name: due_date, description: The last day on which a short bill is an accrual. NULL where it never breaks.}
  - name: breaks
    description: One row per kind, date and carrier that has ever broken, with its owner and status.
    config: {meta: {dagster: {group: finance}}}
    columns:
      - {name: kind, description: cost or restatement.}
      - {name: difference, description: "Billed less fact cost, or the revenue restated."}
      - {name: status, description: "open, resolved by a person, or cleared by the numbers."}
      - {name: opened_at, description: When it last opened.}
  - name: ledger_windows
    description: >
      One row per sign-off: the versions and dates whose changes the ledger books to the next month as adjustments.
    config: {meta: {dagster: {group: finance}}}
