"""Opens a home's two sides for a large question, within its memory limit, and with no way to change either."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import file_to_read, literal
from waybill.warehouse import CONNECTION_CONFIG, Warehouse
from waybill.warehouse.reader import read_published
from waybill.warehouse.writer import writer_lock


@contextmanager
def read_private(home: Home) -> Iterator[Warehouse]:
    """The writer's warehouse, read-only. It waits for the lock, records no run and leaves the clock alone."""
    if not home.require().warehouse.exists():
        raise WaybillError(f"Nothing has run in {home.root} yet. Run `waybill run`.")
    with writer_lock(home), workspace(home) as warehouse:
        attach_private(warehouse, home)
        yield warehouse


def attach_private(warehouse: Warehouse, home: Home) -> None:
    """The caller holds the writer's lock."""
    try:
        warehouse.execute(f"attach {literal(str(home.warehouse))} as warehouse (read_only); use warehouse")
    except duckdb.Error as error:
        remedy = "Close the program that has it open" if "set lock" in str(error) else "Restore it from a backup"
        raise WaybillError(f"{home.warehouse} can't be read. {remedy}. ({error})") from None


@contextmanager
def workspace(home: Home, folder: Path | None = None) -> Iterator[Warehouse]:
    """An empty database, which spills to `folder` or else to the system's temporary one."""
    with TemporaryDirectory(prefix="waybill-", dir=folder) as spill, duckdb.connect(config=CONNECTION_CONFIG) as empty:
        warehouse = Warehouse(empty)
        warehouse.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        _limit_memory(warehouse, home, spill)
        yield warehouse


@contextmanager
def read_version(home: Home, version: int | None = None) -> Iterator[Warehouse]:
    """`read_published`, with an unreadable file turned into advice."""
    try:
        with TemporaryDirectory(prefix="waybill-") as spill, read_published(home, version) as reader:
            _limit_memory(reader, home, spill)
            yield reader
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        raise WaybillError(f"{error}\nIf that is a published file, `waybill verify` says how to mend it.") from None


def change_log(catalog: Warehouse, home: Home, first: int, last: int) -> str:
    """The Parquet log of these versions, to follow FROM. Unlike shipment_changes, it has readings and lines."""
    names = catalog.column("select name from history.files where version between ? and ? order by name", first, last)
    files = ", ".join(file_to_read(home.published / name) for name in names)
    return (
        f"read_parquet([{files}], hive_partitioning = false, union_by_name = true)" if names else "history.no_changes"
    )


def _limit_memory(warehouse: Warehouse, home: Home, spill: str) -> None:
    warehouse.execute(f"set memory_limit = '{home.settings().warehouse.memory_limit_mb}MiB'")
    warehouse.execute(f"set temp_directory = {literal(spill)}")
