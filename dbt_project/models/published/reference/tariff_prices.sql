-- depends_on: {{ ref('int_prices') }}
{{ editions_of('prices', published_reference_readings()) }}
