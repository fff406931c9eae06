version: 2

models:
  - name: int_reference_readings
    description: One row per file of tariffs or rates that the candidate rests on. Each version keeps this list.
  - name: int_prices
    description: tariff_prices as the candidate would leave it.
  - name: int_zones
    description: tariff_zones as the candidate would leave it.
  - name: int_charges
    description: tariff_charges as the candidate would leave it.
  - name: int_exchange_rates
    description: exchange_rates_by_day as the candidate would leave it, for the currencies of events and prices.
  - name: int_pending_spans
    description: >
      One row per stretch of time in which a carrier's version, a tariff or an exchange rate differs from the published
      one, with the file that made it so. The facts in these spans are computed again.
