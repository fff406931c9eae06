"""Opens the published tables for reading. It takes no lock, and imports neither Dagster nor dbt."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.warehouse import setup, views
from waybill.warehouse.connection import CONNECTION_CONFIG, Warehouse

_OF_A_VERSION = ("published.versions", "published.changes", "published.dim_carrier", "published.compaction")


class EarlierFormatError(WaybillError):
    def __init__(self, home: Home) -> None:
        super().__init__(f"{home.root} was stored by an earlier release. Run `waybill init` on it, which upgrades it.")
        self.home = home


@contextmanager
def read_record(home: Home, copy: Path | None = None) -> Iterator[Warehouse]:
    """The catalog as it is. Its tables can be read even when the files behind its views can't."""
    if not home.require().catalog.exists():
        raise WaybillError(f"Nothing has run in {home.root} yet. Run `waybill run`.")
    # Attached to a new database, because connect() would give a catalog that this process already has open.
    with duckdb.connect(config=CONNECTION_CONFIG) as connection:
        reader = Warehouse(connection)
        reader.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        reader.execute(f"attach {literal(str(copy or home.catalog))} as waybill (read_only); use waybill")
        if "catalogs" not in reader.tables("control"):
            raise EarlierFormatError(home)
        yield reader


def has_moved(record: Warehouse, home: Home) -> bool:
    """The catalog's own views name files by absolute path."""
    return bool(record.value("select root from control.catalogs") != str(home.root))


@contextmanager
def read_published(home: Home, version: int | None = None) -> Iterator[Warehouse]:
    """The tables as of one version, by default the last. The connection keeps that version, whatever is published."""
    with read_record(home) as reader:
        last = reader.value("select coalesce(max(version), 0) from published.versions")
        if version is not None and not 1 <= version <= last:
            known = f"The versions are 1 to {last}." if last else "Nothing is published yet."
            raise WaybillError(f"There is no version {version}. {known}")
        if version not in (None, last) or has_moved(reader, home):
            show(reader, home, version or last)
        yield reader


def show(reader: Warehouse, home: Home, version: int) -> None:
    """Make a reader's views anew, as of a version. They are then in memory, where any of them can be replaced."""
    is_compacted = reader.value("select version <= ? from waybill.published.compaction", version)
    log_or_compacted = f"kind not in ('added', 'removed', 'day', 'rest') or version <= {version}"
    conditions = dict.fromkeys(_OF_A_VERSION, f"version <= {version}") | {
        "published.files": f"({log_or_compacted}) and ({literal(bool(is_compacted))} or kind not in ('day', 'rest'))"
    }
    reader.execute("use memory")
    setup.create_schemas(reader)
    for table in setup.record_tables(reader, "waybill"):
        reader.execute(f"create or replace view {table} as from waybill.{table} where {conditions.get(table, 'true')}")
    views.create_all(reader, home)
