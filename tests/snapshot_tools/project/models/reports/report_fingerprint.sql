{{ snapshot_tools.fingerprint_table(source('raw', 'report')) }}
