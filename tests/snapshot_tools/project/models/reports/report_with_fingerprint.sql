{{ snapshot_tools.with_fingerprint(source('raw', 'report'), ref('report_fingerprint')) }}
