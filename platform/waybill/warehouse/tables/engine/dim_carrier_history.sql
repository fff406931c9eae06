-- dim_carrier as of each version.
select * from history.dim_carrier
where version <= $version
