{{ snapshot_tools.fingerprint_table(source('raw', 'reports'), group_by='report_name') }}
