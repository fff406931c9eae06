-- exchange_rates_by_day as the candidate would leave it, for the currencies of events and prices.
{% set readings = ref('int_reference_readings') %}
{% set counting = values_of('reading_id', 'select * from ' ~ readings) if is_there(readings) else [] %}

{{ rates_by_day(
    readings,
    is_one_of('rates.currency', this_run().get('currencies', []))
    ~ ' and rates.reading_id in (' ~ (counting | join(', ') or 0) ~ ')'
) }}
