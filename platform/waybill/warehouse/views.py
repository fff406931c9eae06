"""The published tables as of a version: views over the catalog's history and the Parquet files that it lists.

Each file in tables/ defines one table of that name. `history` and `latest` select from the private warehouse and are
copied into the catalog; `as_of` are the views.
"""

from collections.abc import Iterator
from importlib import resources
from string import Template

from waybill.core.home import Home
from waybill.warehouse import Warehouse
from waybill.warehouse.log_files import read_files, read_log

_NO_ROWS = {"added": "history.no_changes", "removed": "history.no_changes", "quarantine": "history.no_quarantine"}


def definitions(folder: str) -> Iterator[tuple[str, str]]:
    for file in sorted(resources.files(__package__).joinpath("tables", folder).iterdir(), key=lambda file: file.name):
        yield file.name.removesuffix(".sql"), file.read_text(encoding="utf-8")


def create_views(catalog: Warehouse, home: Home, version: int, temporary: bool) -> None:
    """`catalog` is a connection whose default database is a catalog."""
    values = {"version": str(version)}
    for kind, no_rows in _NO_ROWS.items():
        names = catalog.column(
            "select name from history.files where kind = ? and coalesce(version, 0) <= ? order by name", kind, version
        )
        if files := [home.published / name for name in names]:
            values[kind] = read_files(files) if kind == "quarantine" else read_log(catalog, files)
        else:
            values[kind] = no_rows
    for name, query in definitions("as_of"):
        kind = "temporary view" if temporary else "view"
        catalog.execute(f"create or replace {kind} {name} as {Template(query).substitute(values)}")
