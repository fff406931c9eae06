-- depends_on: {{ ref('int_zones') }}
{{ editions_of('zones', published_reference_readings()) }}
