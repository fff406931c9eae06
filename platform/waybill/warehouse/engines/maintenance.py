"""Compacts Iceberg's files and expires its snapshots. No version rests on a snapshot, so no row is lost."""

from collections.abc import Iterator
from datetime import date

from waybill.core.columns import FEEDS
from waybill.core.progress import counting
from waybill.core.wording import counted
from waybill.warehouse.engines.copies import LOG, Copies
from waybill.warehouse.engines.engine import source_name


def maintain(copies: Copies, first: date, last: date, days_kept: int) -> Iterator[str]:
    """Says what it has done, step by step. Each statement is a commit, so it can be stopped and run again."""
    engine = copies.engine
    if LOG in copies.tables():
        scattered = engine.run(
            f"select partition.event_date from {engine.table(f'{LOG}$partitions')} "
            f"where file_count > 1 and partition.event_date between date '{first}' and date '{last}' order by 1"
        )
        for dates in counting(list(engine.date_batches([day for (day,) in scattered.rows])), "Compacting batch"):
            engine.run(f"alter table {engine.table(LOG)} execute optimize where {dates}")
        yield f"Compacted {counted(len(scattered.rows), 'date')} of the change log."
    # Only the smallest files, since a night reads every file that has a row of its readings.
    for name in (name for feed in FEEDS if (name := source_name("raw", feed)) in copies.tables()):
        engine.run(f"alter table {engine.table(name)} execute optimize(file_size_threshold => '8MB')")
    tables = [
        engine.table(name, schema)
        for schema in (engine.work_schema, engine.readers_schema)
        for name, is_view in copies.tables(schema).items()
        if not is_view
    ]
    for table in counting(tables, "Expiring the snapshots of table"):
        for procedure in ("expire_snapshots", "remove_orphan_files"):
            engine.run(f"alter table {table} execute {procedure}(retention_threshold => '{days_kept}d')")
    yield f"Expired the snapshots of {counted(len(tables), 'table')}, but for the last {counted(days_kept, 'day')}."
