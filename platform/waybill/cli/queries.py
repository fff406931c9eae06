"""`waybill sql` and `waybill diff`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import duckdb
import typer

from waybill.cli import console, tables
from waybill.cli.exports import export, selected
from waybill.cli.options import HomeOption
from waybill.core.errors import UsageError, WaybillError
from waybill.core.home import Home
from waybill.core.wording import counted, listed, money
from waybill.evidence.differences import differences, reference_files
from waybill.operations.copies import look_after_clients
from waybill.warehouse.reader import read_published


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


_PRINTERS = {Format.TABLE: tables.print_table, Format.CSV: tables.print_csv, Format.JSON: tables.print_json}


def sql(
    query: Annotated[str, typer.Argument(help="A query in DuckDB's SQL. `show tables` lists the tables.")],
    version: Annotated[int | None, typer.Option(metavar="N", help="Read the tables as of this version.")] = None,
    output: Annotated[Format, typer.Option("--format", help="How to print the rows.")] = Format.TABLE,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows to a .parquet, .csv or .xlsx file.")
    ] = None,
    folder: HomeOption = None,
) -> None:
    """Read the published tables."""
    home = Home.locate(folder)
    look_after_clients(home)
    with read_published(home, version) as reader:
        try:
            if out:
                console.say(f"Wrote {counted(export(reader, home, query, out), 'row')} to {out}.")
            else:
                _PRINTERS[output](*selected(reader, query))
        except duckdb.Error as error:
            raise WaybillError(str(error)) from None


def diff(
    first: Annotated[int | None, typer.Argument(metavar="[A]", min=0, help="The earlier version.")] = None,
    last: Annotated[int | None, typer.Argument(metavar="[B]", min=0, help="The later one.")] = None,
    output: Annotated[Format, typer.Option("--format", help="How to print the rows.")] = Format.TABLE,
    folder: HomeOption = None,
) -> None:
    """What the held candidate would change, or what changed from version A to B: by cause, date and carrier."""
    if (first is None) != (last is None):
        raise UsageError("Give two versions, as in `waybill diff 3 5`, or none for the held candidate.")
    home, versions = Home.locate(folder), None if first is None or last is None else (first, last)
    columns, rows = differences(home, versions)
    if rows or output != Format.TABLE:
        _PRINTERS[output](columns, rows)
    if output != Format.TABLE:
        return
    if not rows:
        console.say("No held candidate changes any fact." if first is None else "Those versions have the same facts.")
        return
    changed, added, revenue, cost = (sum(column) for column in list(zip(*rows, strict=True))[-4:])
    amounts = f"revenue {money(revenue, signed=True)}, carrier cost {money(cost, signed=True)}"
    console.say("", f"In all: {counted(changed, 'row')} changed, rows {added:+,}, {amounts}.")
    if any("reference_change" in row for row in rows) and (paths := reference_files(home, versions)):
        console.say(f"The cause reference_change comes from {listed(paths, most=20)}.")
