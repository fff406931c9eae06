{{ snapshot_tools.select_report_version(ref('snap_reports'), version=2, where="report_name = 'rates'") }}
