version: 2

models:
  - name: int_rival_doubts
    description: Examples of two rows of one shipment and event type whose files can't tell which of them counts.
  - name: int_doubts
    description: >
      Every doubt that the candidate's rows raise, with one example for each kind, two files, event types and carriers.
      A file that has one waits, and the candidate is built again without it.
