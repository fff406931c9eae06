version: 2

data_tests:
  - name: duplicate_keys
    description: No touched key has more than one fact row, on any date.
    config: {meta: {dagster: {ref: {name: fct_shipments}}}}
  - name: null_foreign_keys
    description: Every fact points at a version of its own carrier.
    config: {meta: {dagster: {ref: {name: int_member_days}}}}
  - name: carrier_ranges
    description: Each carrier's versions cover all time, with no overlap and no gap.
    config: {meta: {dagster: {ref: {name: dim_carrier}}}}
  - name: conservation
    description: Rows, money and a checksum agree between raw and the candidate, and each day equals its logged changes.
    config: {meta: {dagster: {ref: {name: int_member_days}}}}
