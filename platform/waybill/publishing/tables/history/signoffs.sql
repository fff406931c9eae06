select * from finance.signoffs
