-- One row per piece and lead shipment that a published fact names. Only a home that has such a column builds it.
{{ pieces_of(ref('fct_shipments'), 'lead_shipment_id' if has_pieces() else 'shipment_id') }}
