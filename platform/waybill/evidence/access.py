"""Opens the published tables for a large question, within the home's memory limit. It takes no lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.core.sqltext import literal
from waybill.warehouse import Warehouse, setup
from waybill.warehouse.reader import read_published, require_files, show


@contextmanager
def read_version(home: Home, version: int | None = None) -> Iterator[Warehouse]:
    """`read_published`, with an unreadable file turned into advice."""
    try:
        with TemporaryDirectory(prefix="waybill-") as spill, read_published(home, version) as reader:
            require_files(reader, home)
            limit_memory(reader, home, Path(spill))
            yield reader
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        raise WaybillError(f"{error}\nIf that is a published file, `waybill verify` says how to mend it.") from None


def limit_memory(reader: Warehouse, home: Home, spill: Path) -> None:
    # Another user of the machine may read published/, and not the settings.
    setup.configure(reader, home.settings() if os.access(home.settings_file, os.R_OK) else Settings())
    reader.execute(f"set temp_directory = {literal(str(spill))}")


def narrow(reader: Warehouse, home: Home, version: int, shipments: str) -> None:
    """Leave in raw only the rows of some shipments, so that dbt's views of their fates read history just once."""
    show(reader, home, version)
    for feed in ("events", "costs"):
        reader.execute(f"create table raw.some_{feed} as from raw.{feed} where {shipments}")
        reader.execute(f"create or replace view raw.{feed} as from raw.some_{feed}")
