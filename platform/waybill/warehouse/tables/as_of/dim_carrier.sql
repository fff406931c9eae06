select * exclude (version) from history.dim_carrier
where version = $version
