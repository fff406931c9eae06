"""`waybill sql`."""

from enum import StrEnum
from itertools import chain
from typing import Annotated

import duckdb
import typer

from waybill.cli import tables
from waybill.cli.options import HomeOption
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.operations.copies import follow_move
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
    folder: HomeOption = None,
) -> None:
    """Read the published tables."""
    home = Home.locate(folder)
    follow_move(home)
    with read_published(home, version) as reader:
        try:
            cursor = reader.connection.execute(query)
            if cursor is None or not cursor.description:
                raise WaybillError("The query selects nothing. Try `show tables`.")
            rows = chain.from_iterable(iter(lambda: cursor.fetchmany(10_000), []))
            _PRINTERS[output]([column[0] for column in cursor.description], rows)
        except duckdb.Error as error:
            raise WaybillError(str(error)) from None
