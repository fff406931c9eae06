"""Opens the published tables for reading. It takes no lock, and imports neither Dagster nor dbt."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.warehouse import CONNECTION_CONFIG, Warehouse, views


@contextmanager
def read_published(home: Home, version: int | None = None) -> Iterator[Warehouse]:
    """The tables as of one version, by default the last. The connection keeps that version, whatever is published."""
    if not home.require().catalog.exists():
        raise WaybillError(f"Nothing has run in {home.root} yet. Run `waybill run`.")
    # Attached to a new database, because connect() would give a catalog that this process already has open.
    with duckdb.connect(config=CONNECTION_CONFIG) as connection:
        reader = Warehouse(connection)
        reader.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        reader.execute(f"attach {literal(str(home.catalog))} as waybill (read_only); use waybill")
        last = reader.value("select coalesce(max(version), 0) from history.versions")
        if version is not None and not 1 <= version <= last:
            known = f"The versions are 1 to {last}." if last else "Nothing is published yet."
            raise WaybillError(f"There is no version {version}. {known}")
        # The catalog's own views name files by absolute path, and the home may have moved since it was written.
        if version not in (None, last) or reader.value("select root from history.home") != str(home.root):
            views.create_views(reader, home, version or last, temporary=True)
        yield reader
