"""Where dbt works for a home. This class is the interface, and also DuckDB's side of it, which has little to do.

The home is the record on every engine. Another engine is sent what dbt reads, and gives back what Python reads.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import duckdb

from waybill.warehouse import Warehouse, built, views
from waybill.warehouse.writer import Writer

if TYPE_CHECKING:
    from waybill.warehouse.engines.engine import Engine

CHANGE_SET = "int_shipment_changes"

Models = list[tuple[str, str | None]]
"""The home's own, each after those that it reads: a view with its query, and a table with None."""


class NotCopiedError(Exception):
    """A model of the home's own has SQL or types that only its engine knows."""


class Workplace:
    dialect = "duckdb"

    def __init__(self, writer: Writer) -> None:
        self.writer = writer

    @property
    def engine(self) -> "Engine | None":
        return None

    def define(self, compiled: Callable[[], Mapping[str, str]]) -> None:
        """Take the published views in this dialect, each after those that it reads. The record has DuckDB's."""

    def tables(self) -> set[str]:
        """The models that are there to be read."""
        warehouse = self.writer.warehouse
        there = warehouse.tables("analytics") | warehouse.tables("main")
        with suppress(duckdb.IOException, duckdb.CatalogException):
            warehouse.execute(f"describe analytics.{CHANGE_SET}")
            return there
        # Its files go when it is published, and a backup leaves them out.
        return there - {CHANGE_SET}

    def send(self, sources: Collection[tuple[str, str]], records: Warehouse | None = None) -> None:
        """Bring these of dbt's sources, and the published views in `main`, up to date: by default, with the writer."""
        views.follow_files(self.writer.warehouse, self.writer.home)

    def bring_back(self, models: Collection[str], checks: Collection[str]) -> None:
        """Put these in the home's schemas analytics and analytics_checks, where Python reads them."""

    def start_own(self) -> None:
        """The home's own models are built from nothing each time."""

    def copy_own(self, draft: Warehouse, name: str, query: str | None) -> str | None:
        """Put one of them in the draft of the catalog. Returns a view's query there."""
        return query

    def examples(self, draft: Warehouse, query: str) -> str:
        """A query in the draft for some rows of a test of the home's own."""
        return query

    def finish_own(self, inputs: str, models: Models) -> None:
        """They are shown once the home has published them with these inputs."""

    def show(self) -> None:
        """Bring what readers see there in line with the home's catalog."""

    def version_shown(self) -> int:
        return self.writer.published_version


def move(writer: Writer) -> None:
    """A build that never finished makes the next load run the whole candidate, though nothing new may have landed."""
    warehouse = writer.warehouse
    with warehouse.transaction():
        for stage in warehouse.column("select distinct stage from control.builds where stage != 'reports'"):
            built.end(warehouse, stage)
        built.note(warehouse, [built.Entry(CHANGE_SET, "candidate", is_check=False)])
        warehouse.execute("delete from control.engine; drop table if exists mirror.memory")
        if place := writer.settings.warehouse.place:
            warehouse.execute("insert into control.engine values (?, 0)", place)
