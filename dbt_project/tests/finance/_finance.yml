version: 2

data_tests:
  - name: replaced_costs
    description: No cost line without an invoice id has just been replaced by another amount.
    config: {meta: {dagster: {ref: {name: stg_cost_lines}}}}
