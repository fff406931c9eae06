select * exclude (run_id) from history.versions
where version <= $version
