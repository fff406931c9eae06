models:
  - name: tariff_zones
    description: One row per range of destinations in each edition of a carrier's zone chart that stands.
    columns:
      - {name: carrier_id, data_type: varchar, description: As the facts spell it.}
      - {name: origin_from, data_type: varchar, description: The first postcode prefix. NULL fits any.}
      - {name: origin_to, data_type: varchar, description: The last postcode prefix.}
      - {name: destination_from, data_type: varchar, description: The first postcode prefix. NULL fits any.}
      - {name: destination_to, data_type: varchar, description: The last postcode prefix.}
      - {name: zone, data_type: varchar, description: In upper case.}
      - {name: valid_from, data_type: date, description: "Included. 1900-01-01 where the file gives none."}
      - {name: valid_to, data_type: date, description: "Not included: the start of the next edition, or 9999-12-31."}
      - {name: reading_id, data_type: bigint, description: The reading of the file that has this edition.}
      - {name: line, data_type: bigint, description: The line in that file.}
