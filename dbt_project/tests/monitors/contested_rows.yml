data_tests:
  - name: contested_rows
    description: No key is decided by file names alone, and no source's row blanks another's money.
    config:
      meta:
        asset: fct_shipments
        settings: {}
        same_finding: [delivery_id, carrier_id]
        actions:
          - advice: "If the wrong file won, withdraw it. Between sources, set priority and reread:"
            command: withdraw {file} --reason {check}
