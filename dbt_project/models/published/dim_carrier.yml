models:
  - name: dim_carrier
    description: >
      One row per version of a carrier (Type 2), with an inferred member for each carrier that only facts know, and one
      fixed member for facts with a blank carrier.
    config:
      meta:
        declared: carriers
        primary_key: [carrier_key]
    columns:
      - {name: carrier_key, data_type: bigint, description: Depends on carrier_id and effective_start alone.}
      - {name: carrier_id, data_type: varchar, description: NULL for the fixed member.}
      - {name: carrier_name, data_type: varchar, description: NULL for an inferred member.}
      - {name: service_level, data_type: varchar, description: As delivered.}
      - name: is_deleted
        data_type: boolean
        description: The carrier was deleted at its source. Its facts still resolve.
      - name: effective_start
        data_type: timestamp
        description: Included. A carrier's first version starts at 1900-01-01.
      - name: effective_end
        data_type: timestamp
        description: Not included. A carrier's last version ends at 9999-12-31.
      - {name: is_current, data_type: boolean, description: This is the carrier's last version.}
      - {name: is_inferred, data_type: boolean, description: "Facts name this carrier, and no record does yet."}
