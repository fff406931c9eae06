models:
  - name: questions
    description: One row per question that a file has raised. While it is open, its files count for nothing.
    config: {meta: {export: false}}
    columns:
      - {name: question_id, data_type: bigint, description: What `waybill answer` takes.}
      - {name: kind, data_type: varchar, description: "Such as billable_events or cut_file."}
      - {name: source, data_type: varchar, description: "That of its files. Where they have several, all are named."}
      - {name: paths, data_type: "varchar[]", description: The files that wait for it.}
      - {name: text, data_type: varchar, description: "What was seen, with examples and the money at stake."}
      - {name: answers, data_type: "varchar[]", description: Those that it offers.}
      - {name: status, data_type: varchar, description: "open, or answered once no file raises it any more."}
