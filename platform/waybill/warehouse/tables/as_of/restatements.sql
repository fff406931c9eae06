select * from history.changes
where version <= $version and cause != 'new'
