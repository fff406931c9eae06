select * from control.report_sources
