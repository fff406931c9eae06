-- Where dbt last worked, such as `trino iceberg.waybill`. No row means this file. `version` is what readers see there.
create table if not exists control.engine (place varchar, version bigint);

-- What each table in that engine is known to hold. A table has no row from before it is written until after.
create table if not exists control.mirrored (name varchar, content varchar);
