models:
  - name: accruals_by_currency
    description: >
      One row per period, carrier and currency other than the home's: the closing accrual in it, and its revaluation.
    config: {meta: {unique_key: [period, carrier_id, currency]}}
    columns:
      - {name: period, data_type: varchar, description: "Its name, such as 2026-03 or FY26-P03."}
      - {name: carrier_id, data_type: varchar, description: NULL for a blank carrier.}
      - {name: currency, data_type: varchar, description: The currency in which the cost will be billed.}
      - {name: original_closing, data_type: "decimal(38, 4)", description: "What is not billed yet, in that currency."}
      - {name: booked, data_type: "decimal(38, 4)", description: "The same in the home's, at the events' own rates."}
      - {name: rate, data_type: "decimal(38, 9)", description: The latest on or before the period's last day.}
      - {name: per, data_type: "decimal(38, 9)", description: How many of the currency that rate buys.}
      - {name: rate_date, data_type: date, description: The date of that rate.}
      - {name: closing, data_type: "decimal(38, 4)", description: original_closing * rate / per.}
      - name: realized
        data_type: decimal(38, 4)
        description: "On all that is settled so far: its value at the bills' rates, less what it was booked at."
