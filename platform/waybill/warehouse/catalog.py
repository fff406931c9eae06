"""Writes published/current.duckdb, the small file that readers open. It has the whole record, and views of the rest.

It is written anew and renamed into place, so a reader has one whole catalog and never holds a lock that a load needs.
It is a copy of published/record.waybill, which is all that Waybill reads, so nothing that a client does to it counts.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from waybill.core import permissions
from waybill.core.files import move_into_place
from waybill.core.home import FORMAT_VERSION, Home
from waybill.core.sqltext import literal
from waybill.warehouse import setup, views
from waybill.warehouse.connection import Warehouse, log_of
from waybill.warehouse.workplaces import workplace_of
from waybill.warehouse.writer import Writer

_READ_ONLY = 0o644 if os.name == "nt" else 0o444
"""DuckDB then refuses to open it for writing, which would lock out other clients. Windows could not replace it."""


def write(writer: Writer) -> None:
    home, draft = writer.home, writer.home.scratch / "catalog.duckdb"
    writer.warehouse.execute(
        "insert into control.catalogs values (?, ?, ?)", uuid.uuid4(), str(home.root), FORMAT_VERSION
    )
    with drafting(writer.warehouse, home, draft):
        writer.warehouse.execute("delete from control.catalogs where rowid < (select max(rowid) from control.catalogs)")
    permissions.close_to_others(home.root)
    permissions.open_within(home.published)
    draft.chmod(0o644)
    move_into_place(draft, home.record)
    hand_out(home)
    workplace_of(writer).show()


def hand_out(home: Home) -> None:
    """Give clients a new copy of the record. The caller holds the writer's lock."""
    (copy := home.private / home.catalog.name).unlink(missing_ok=True)
    shutil.copy2(home.record, copy)
    copy.chmod(_READ_ONLY)
    # What a client wrote and left there would be replayed on the new file.
    log_of(home.catalog).unlink(missing_ok=True)
    move_into_place(copy, home.catalog)


@contextmanager
def drafting(warehouse: Warehouse, home: Home, file: Path) -> Iterator[None]:
    """Makes a catalog. Meanwhile the connection's tables are its copy of the record, to be changed before the views."""
    source = warehouse.value("select current_database()")
    file.parent.mkdir(parents=True, exist_ok=True)
    for leftover in (file, log_of(file)):
        leftover.unlink(missing_ok=True)
    # The oldest storage version that DuckDB writes, so that dashboards with older drivers can open it.
    options = "storage_version 'v1.0.0', recovery_mode 'no_wal_writes'"
    warehouse.execute(f"attach {literal(str(file))} as draft ({options}); use draft")
    try:
        setup.copy_record(warehouse, source)
        yield
        views.create_all(warehouse, home)
        warehouse.execute("checkpoint draft")
    finally:
        warehouse.execute(f"use {source}; detach draft")
