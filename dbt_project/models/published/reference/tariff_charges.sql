-- depends_on: {{ ref('int_charges') }}
{{ editions_of('charges', published_reference_readings()) }}
