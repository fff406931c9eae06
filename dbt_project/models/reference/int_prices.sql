-- tariff_prices as the candidate would leave it.
{{ editions_of('prices', ref('int_reference_readings')) }}
