models:
  - name: tariff_prices
    description: One row per band and zone of each edition of a carrier's prices that stands.
    columns:
      - {name: carrier_id, data_type: varchar, description: As the facts spell it.}
      - {name: service, data_type: varchar, description: In upper case. NULL fits any.}
      - {name: zone, data_type: varchar, description: In upper case. NULL fits any.}
      - {name: up_to_weight, data_type: "decimal(38, 9)", description: The heaviest weight in the band.}
      - {name: price, data_type: "decimal(18, 4)", description: Before any charge.}
      - {name: step_weight, data_type: "decimal(38, 9)", description: The size of each step past the last band.}
      - {name: step_price, data_type: "decimal(18, 4)", description: What each started step adds.}
      - {name: volume_divisor, data_type: "decimal(38, 9)", description: The volume that counts as one unit of weight.}
      - {name: currency, data_type: varchar, description: Of the price and of its charges.}
      - {name: valid_from, data_type: date, description: "Included. 1900-01-01 where the file gives none."}
      - {name: valid_to, data_type: date, description: "Not included: the start of the next edition, or 9999-12-31."}
      - {name: reading_id, data_type: bigint, description: The reading of the file that has this edition.}
      - {name: line, data_type: bigint, description: The line in that file.}
