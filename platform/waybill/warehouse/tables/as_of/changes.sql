select * from history.changes
where version <= $version
