-- depends_on: {{ ref('int_exchange_rates') }}
{{ rates_by_day(published_reference_readings()) }}
