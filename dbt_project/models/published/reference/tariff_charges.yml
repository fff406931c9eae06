models:
  - name: tariff_charges
    description: One row per edition of a carrier's charge that stands.
    columns:
      - {name: carrier_id, data_type: varchar, description: As the facts spell it.}
      - {name: service, data_type: varchar, description: In upper case. NULL fits any.}
      - {name: charge_code, data_type: varchar, description: As delivered.}
      - {name: position, data_type: bigint, description: Charges are applied in this order.}
      - {name: kind, data_type: varchar, description: "add, percent or minimum."}
      - {name: value, data_type: "decimal(38, 9)", description: "An amount, or a percentage of the total so far."}
      - {name: only_if, data_type: varchar, description: The boolean column of events that must be true.}
      - {name: valid_from, data_type: date, description: "Included. 1900-01-01 where the file gives none."}
      - {name: valid_to, data_type: date, description: "Not included: the start of the next edition, or 9999-12-31."}
      - {name: reading_id, data_type: bigint, description: The reading of the file that has this edition.}
      - {name: line, data_type: bigint, description: The line in that file.}
