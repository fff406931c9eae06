-- depends_on: {{ ref('invoice_lines') }} {{ source('finance', 'renamed_shipments') }}
{{ parcels_of(ref('fct_shipments')) }}
