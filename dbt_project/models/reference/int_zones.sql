-- tariff_zones as the candidate would leave it.
{{ editions_of('zones', ref('int_reference_readings')) }}
