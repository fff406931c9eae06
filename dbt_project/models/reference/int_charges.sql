-- tariff_charges as the candidate would leave it.
{{ editions_of('charges', ref('int_reference_readings')) }}
