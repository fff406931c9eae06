"""Mends the writer's working copy of the fact from the published files."""

from datetime import date

from waybill.sqltext import file_to_read
from waybill.warehouse.setup import KEY_HASH
from waybill.writer import Writer


def reload_dates(writer: Writer, first: date, last: date) -> None:
    """Put the published rows of these dates back, so that a backfill starts from what readers see."""
    warehouse = writer.warehouse
    if not warehouse.tables("analytics") >= {"fct_shipments", "shipment_changes"}:
        return
    files = ", ".join(
        file_to_read(writer.home.published / name)
        for name in warehouse.column("select name from published.files where version is not null")
    )
    with warehouse.transaction():
        warehouse.execute("update control.builds set inputs = null")
        for table in ("fct_shipments", "shipment_changes"):
            warehouse.execute(f"delete from analytics.{table} where event_date between ? and ?", first, last)
        if files:
            warehouse.execute(
                f"""
                insert into analytics.fct_shipments by name
                with log as (
                    from read_parquet([{files}], hive_partitioning = false) where event_date between ? and ?
                )
                select * exclude (version, sign, cause, delivery_id), {KEY_HASH} as key_hash
                from (from log where sign = 1)
                anti join (from log where sign = -1) using (added_version, reading_id, line)
                """,
                *(first, last),
            )
