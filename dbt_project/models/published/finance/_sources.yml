version: 2

sources:
  - name: finance
    description: The periods, and what their sign-offs froze.
    tables:
      - {name: calendar, description: "Every period, without a gap: the fiscal ones, and calendar months before them."}
      - {name: revaluations, description: The rows of accruals_by_currency that are frozen.}
