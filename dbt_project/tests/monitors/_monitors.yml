version: 2

data_tests:
  - name: row_count_variance
    description: Each touched day that has ended is near the median of the days before it.
    config: {meta: {dagster: {ref: {name: daily_revenue}}}}
