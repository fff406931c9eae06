"""Mends the writer's working copy of the fact from the published files."""

from datetime import date

from waybill.core.sqltext import literal
from waybill.warehouse.engines import mirror, placement
from waybill.warehouse.setup import KEY_HASH
from waybill.warehouse.writer import Writer


def reload_dates(writer: Writer, first: date, last: date) -> None:
    """Put the published rows of these dates back, so that a backfill starts from what readers see."""
    warehouse, in_range = writer.warehouse, f"event_date between {literal(first)} and {literal(last)}"
    if remote := placement.mirror_of(writer):
        _reload_in_engine(remote, in_range)
        return
    if not warehouse.tables("analytics") >= {"fct_shipments", "shipment_changes"}:
        return
    if not (dates := _dates_that_differ(writer, in_range)):
        return
    on_dates = f"event_date in ({', '.join(map(literal, dates))})"
    with warehouse.transaction():
        warehouse.execute("update control.builds set inputs = null")
        for table in ("fct_shipments", "shipment_changes"):
            warehouse.execute(f"delete from analytics.{table} where {on_dates}")
        published = placement.published_fact(writer, KEY_HASH, on_dates)
        warehouse.execute(f"insert into analytics.fct_shipments by name {published}")


def _dates_that_differ(writer: Writer, in_range: str) -> list[date]:
    """The working copy's published rows are those that no candidate added, and those that the candidate removed."""
    version, published = writer.published_version, placement.published_fact(writer, KEY_HASH, in_range)
    columns = ", ".join(writer.warehouse.column("describe analytics.fct_shipments"))
    totals = f"select event_date, count(*), sum(hash({columns})) from ({{}}) group by event_date"
    working = f"""
        with kept as not materialized (from analytics.fct_shipments where {in_range} and added_version <= {version})
        select {columns} from kept
        union all
        select {columns}
        from (from analytics.shipment_changes where {in_range} and sign = -1 and version > {version})
        anti join kept using (reading_id, line)
    """
    found, expected = (set(writer.warehouse.rows(totals.format(rows))) for rows in (working, published))
    return sorted({day for day, *_ in found ^ expected})


def _reload_in_engine(remote: mirror.Mirror, in_range: str) -> None:
    """No hash is both quick and the same in two engines, so every date is sent again."""
    remote.writer.warehouse.execute("update control.builds set inputs = null")
    with remote.writing(*placement.WORKING_COPY) as fact:
        for table in (fact, remote.engine.table("shipment_changes")):
            remote.engine.run(f"delete from {table} where {in_range}")
        remote.send_by_date(fact, placement.published_fact(remote.writer, mirror.KEY_HASH, in_range))
