"""Where dbt works for a home. This class is the interface, and also DuckDB's side of it, which has little to do.

The home is the record on every engine. Another engine is sent what dbt reads, and gives back what Python reads.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

import duckdb

from waybill.warehouse import views
from waybill.warehouse.writer import Writer

if TYPE_CHECKING:
    from waybill.warehouse.engines.engine import Engine

CHANGE_SET = "int_shipment_changes"


class Workplace:
    dialect = "duckdb"
    engine: "Engine | None" = None

    def __init__(self, writer: Writer) -> None:
        self.writer = writer

    def tables(self) -> set[str]:
        """The models that are there to be read."""
        warehouse = self.writer.warehouse
        there = warehouse.tables("analytics") | warehouse.tables("main")
        with suppress(duckdb.IOException, duckdb.CatalogException):
            warehouse.execute(f"describe analytics.{CHANGE_SET}")
            return there
        # Its files go when it is published, and a backup leaves them out.
        return there - {CHANGE_SET}

    def send(self, sources: Collection[tuple[str, str]]) -> None:
        """Bring these of dbt's sources, by schema and name, up to date."""
        views.follow_files(self.writer.warehouse, self.writer.home)

    def bring_back(self, models: Collection[str], checks: Collection[str]) -> None:
        """Put these in the home's schemas analytics and analytics_checks, where Python reads them."""

    def show(self) -> None:
        """Bring what readers see there in line with the home's catalog."""

    def version_shown(self) -> int:
        return self.writer.published_version


def workplace_of(writer: Writer) -> Workplace:
    """The one that waybill.toml names. A writer connects to it once."""
    if Workplace not in writer.opened:
        if writer.settings.warehouse.engine == "duckdb":
            writer.opened[Workplace] = Workplace(writer)
        else:
            from waybill.warehouse.engines.mirror import Mirror

            writer.opened[Workplace] = Mirror(writer)
    workplace: Workplace = writer.opened[Workplace]
    return workplace
