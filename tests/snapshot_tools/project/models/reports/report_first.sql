{{ snapshot_tools.select_report_version(ref('snap_report'), version=1) }}
