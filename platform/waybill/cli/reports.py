"""`waybill report`."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import Annotated

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption
from waybill.core.clock import parse_time
from waybill.core.errors import UsageError
from waybill.core.home import Home
from waybill.core.wording import counted, listed, printable
from waybill.warehouse.reader import read_published

NameArgument = Annotated[
    str, typer.Argument(metavar="NAME", help="The report: its file's name without the ending, or its [reports.NAME].")
]


def register(app: typer.Typer) -> None:
    report = typer.Typer(help="Read the versions of an undated report.", no_args_is_help=True)
    report.command()(show)
    report.command()(diff)
    app.add_typer(report, name="report", rich_help_panel="Read")


def show(
    name: NameArgument,
    number: Annotated[
        int | None, typer.Option("--report-version", metavar="N", help="This version.", show_default="the latest")
    ] = None,
    at: Annotated[
        datetime | None,
        typer.Option(
            metavar="TIMESTAMP",
            parser=lambda text: parse_time(text, "--at"),
            help="The last version captured by this time. UTC, unless it has an offset.",
            show_default=False,
        ),
    ] = None,
    folder: HomeOption = None,
) -> None:
    """Print one whole version as CSV, in its own columns, with its rows in the order in which they first came."""
    from waybill.publishing.reports.published import find_version, read_rows

    if number is not None and at is not None:
        raise UsageError("Give --report-version or --at, not both.")
    home = Home.locate(folder)
    with read_published(home) as reader:
        version = find_version(reader, name, number, at)
        _print_csv(chain([version.columns], read_rows(reader, home, version)))


def diff(
    name: NameArgument,
    first: Annotated[int, typer.Argument(metavar="A", help="The version to start from.")],
    second: Annotated[int, typer.Argument(metavar="B", help="The version to compare it with.")],
    folder: HomeOption = None,
) -> None:
    """Print the rows removed and added between two versions, as CSV. A changed row is both.

    Columns are matched by name. One that a version lacks counts as blank there, and is named on standard error.
    """
    from waybill.landing.formats import Table
    from waybill.publishing.reports.diff import compare
    from waybill.publishing.reports.published import find_version, read_rows

    home = Home.locate(folder)
    with read_published(home) as reader:
        versions = [find_version(reader, name, number) for number in (first, second)]
        found = compare(*(Table(version.columns, list(read_rows(reader, home, version))) for version in versions))
    _print_csv(
        chain(
            [("change", *found.columns)],
            (("removed", *row) for row in found.removed),
            (("added", *row) for row in found.added),
        )
    )
    for verb, columns in (("removed", found.columns_removed), ("added", found.columns_added)):
        if columns:
            console.warn(f"{counted(len(columns), 'column')} {verb}: {listed(columns, most=20)}.")
    console.warn(f"{counted(len(found.removed), 'row')} removed, {len(found.added):,} added.")


def _print_csv(rows: Iterable[Sequence[str]]) -> None:
    """A file or a pipe gets the exact text in UTF-8. A terminal gets control characters spelled out."""
    from waybill.core.csvtext import csv_line

    console.clear()
    lines = map(csv_line, rows)
    if sys.stdout.isatty():
        sys.stdout.writelines(map(printable, lines))
    else:
        sys.stdout.buffer.writelines(map(str.encode, lines))
    sys.stdout.flush()
