models:
  - name: exchange_rates_by_day
    description: >
      One row per currency and day that has a rate at most seven days old. An amount of that day is worth
      `amount * rate / per` in the home's currency.
    config: {meta: {primary_key: [currency, day]}}
    columns:
      - {name: currency, data_type: varchar, description: Never the home's.}
      - {name: day, data_type: date, description: In the business time zone.}
      - {name: rate, data_type: "decimal(38, 9)", description: So many of the home's units.}
      - {name: per, data_type: "decimal(38, 9)", description: For so many of this currency.}
      - {name: rate_date, data_type: date, description: The date that the file gives the rate.}
      - {name: reading_id, data_type: bigint, description: The reading of the latest file that has it.}
      - {name: line, data_type: bigint, description: The line in that file.}
