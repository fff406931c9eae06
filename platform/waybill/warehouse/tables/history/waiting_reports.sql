select report_name from control.next_report_captures
union
select report_name from control.report_changes
