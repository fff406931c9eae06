"""A copy of the writer's records, made under its lock, against which the rest of `verify` works.

It is a catalog, as the records say that it should be, with one more schema, `kept`, for what readers don't see.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from waybill.core.columns import FEEDS
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.evidence.access import workspace
from waybill.evidence.verification import digests
from waybill.warehouse import Warehouse, views

FILE_NAME = "records.duckdb"


def copy(warehouse: Warehouse, home: Home, folder: Path) -> int:
    """Returns the published version. The catalog is copied too, since the next run replaces it."""
    with suppress(FileNotFoundError):
        shutil.copyfile(home.catalog, folder / home.catalog.name)
    try:
        return _copy_tables(warehouse, folder)
    except (duckdb.IOException, duckdb.CatalogException) as error:
        raise WaybillError(
            f"{home.warehouse} is damaged, or from an earlier release. If `waybill run` doesn't mend that, "
            f"restore the home from a backup. ({error})"
        ) from None


def _copy_tables(warehouse: Warehouse, folder: Path) -> int:
    version = int(warehouse.value("select coalesce(max(version), 0) from published.versions"))
    # In the catalog's storage version, so that a view is kept in the same words in both.
    warehouse.execute(f"attach {literal(str(folder / FILE_NAME))} as records (storage_version 'v1.0.0')")
    tables = {f"history.{name}": query for name, query in views.definitions("history")}
    tables |= {f"main.{name}": query for name, query in views.definitions("latest")}
    tables |= {f"kept.{name}": f"from raw.{name}" for name in ("deliveries", "readings")}
    tables |= {f"kept.published_{name}": f"from published.{name}" for name in ("readings", "basis", "member_days")}
    tables["kept.raw_digests"] = " union all ".join(f"({digests.of_raw(feed)})" for feed in FEEDS)
    # With another engine, the working fact is there.
    if not warehouse.rows("from control.engine"):
        tables["kept.working_digests"] = digests.digest(_rewound(warehouse, version), "event_date", digests.WHOLE_FACT)
    with warehouse.transaction():
        warehouse.execute("create schema records.history; create schema records.kept")
        for name, query in tables.items():
            warehouse.execute(f"create table records.{name} as {query}")
    return version


def _rewound(warehouse: Warehouse, version: int) -> str:
    """The working fact without the candidate that a hold, or a run that stopped, has left merged into it."""
    columns = ", ".join(digests.WHOLE_FACT)
    published = f"select {columns} from analytics.fct_shipments where added_version <= {version}"
    built = warehouse.tables("analytics")
    if "fct_shipments" not in built:
        return "records.history.no_changes"
    if "shipment_changes" not in built:
        return f"({published})"
    return f"""(
        {published}
        union all
        select {columns}
        from (from analytics.shipment_changes where sign = -1 and version > {version})
        anti join analytics.fct_shipments using ({", ".join(digests.FACT_ORIGIN)})
    )"""


@contextmanager
def opened(home: Home, folder: Path) -> Iterator[Warehouse]:
    with workspace(home, folder) as kept:
        kept.execute(f"attach {literal(str(folder / FILE_NAME))} as records; use records")
        yield kept
