select * from control.runs
