select * from finance.statements
