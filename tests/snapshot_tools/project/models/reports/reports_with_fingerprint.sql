{{ snapshot_tools.with_fingerprint(source('raw', 'reports'), ref('reports_fingerprint'), group_by='report_name') }}
