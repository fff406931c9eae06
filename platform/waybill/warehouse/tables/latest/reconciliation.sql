select * from finance.reconciliation
order by event_date, carrier_id
