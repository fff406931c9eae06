select * from finance.ledger_windows
