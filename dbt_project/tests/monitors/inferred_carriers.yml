data_tests:
  - name: inferred_carriers
    description: Every carrier that facts name has a record.
    config:
      meta:
        asset: dim_carrier
        settings: {}
        same_finding: [carrier_id]
        actions:
          - advice: "Add the carriers' records to inbox/carriers/, and load them:"
            command: run
          - advice: "To keep later loads from readers until then, pause:"
            command: pause --reason {check}
