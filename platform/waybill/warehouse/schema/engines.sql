-- Where dbt last worked, such as `trino iceberg.waybill`. No row means this file.
create table if not exists control.engine (place varchar);

-- What each table in that engine is known to hold. A table has no row from before it is written until after.
create table if not exists control.mirrored (name varchar, content varchar);
