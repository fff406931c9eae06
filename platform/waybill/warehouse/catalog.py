"""Writes published/current.duckdb, the small file that readers open.

It is written anew and renamed into place, so a reader has one whole catalog and never holds a lock that a load needs.
"""

from waybill.core.files import move_into_place, sha256_of
from waybill.core.sqltext import literal
from waybill.warehouse import views
from waybill.warehouse.connection import Warehouse
from waybill.warehouse.engines.placement import mirror_of
from waybill.warehouse.setup import RECORD_SCHEMAS, create_records
from waybill.warehouse.writer import Writer


def write(writer: Writer) -> None:
    warehouse, version = writer.warehouse, writer.published_version
    _export_quarantine(writer)
    draft = writer.home.scratch / "catalog.duckdb"
    draft.unlink(missing_ok=True)
    # The oldest storage version that DuckDB writes, so that dashboards with older drivers can open it.
    warehouse.execute(f"attach {literal(str(draft))} as draft (storage_version 'v1.0.0')")
    try:
        with warehouse.transaction():
            warehouse.execute("create schema draft.history")
            for schema, folder in (("history", "history"), ("main", "latest")):
                for name, query in views.definitions(folder):
                    warehouse.execute(f"create table draft.{schema}.{name} as {query}")
            warehouse.execute("create table draft.history.home as select ? as root", str(writer.home.root))
            warehouse.execute("use draft")
            _copy_records(warehouse)
            views.create_views(warehouse, writer.home, version, temporary=False)
        warehouse.execute("checkpoint draft")
    finally:
        warehouse.execute("use warehouse")
        warehouse.execute("detach draft")
    move_into_place(draft, writer.home.catalog)
    if mirror := mirror_of(writer):
        # It imports sqlglot, which DuckDB's users need not wait for.
        from waybill.warehouse.engines import in_engine

        in_engine.show(mirror)


def _copy_records(warehouse: Warehouse) -> None:
    for schema in RECORD_SCHEMAS:
        warehouse.execute(f"create schema {schema}")
    create_records(warehouse)
    for table in warehouse.column(
        "select schema_name || '.' || table_name from duckdb_tables() "
        "where database_name = 'draft' and list_contains(?, schema_name)",
        RECORD_SCHEMAS,
    ):
        warehouse.execute(f"insert into {table} from warehouse.{table}")


def _export_quarantine(writer: Writer) -> None:
    """Quarantined rows can be millions, so each is written once, and not into every catalog."""
    warehouse = writer.warehouse
    exported = warehouse.value("select coalesce(max(last_reading_id), 0) from published.files")
    last = warehouse.value("select max(reading_id) from raw.readings where rows_quarantined > 0")
    if last is None or last <= exported:
        return
    rows = " union all ".join(
        f"select reading_id, line, reason from raw.{feed} "
        f"where reading_id > {exported} and reading_id <= {last} and reason != 'filtered'"
        for feed in ("events", "carriers", "costs")
    )
    name, draft = f"quarantine/{last:08}.parquet", writer.home.scratch / "quarantine.parquet"
    row_count = warehouse.value(f"copy ({rows}) to {literal(str(draft))} (format parquet, compression zstd)")
    move_into_place(draft, writer.home.published / name)
    warehouse.execute(
        "insert into published.files values (?, 'quarantine', null, ?, ?, ?)",
        *(name, last, row_count, sha256_of(writer.home.published / name)),
    )
