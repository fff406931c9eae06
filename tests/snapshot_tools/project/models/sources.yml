version: 2

sources:
  - name: raw
    schema: "{{ target.schema }}"
    tables:
      - name: tickets
      - name: lines
      - name: their_snapshot
      - name: report
      - name: reports
      - name: orders
      - name: customers
      - name: regions
