select * from published.changes
