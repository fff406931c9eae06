"""`waybill selftest` and `waybill maintain`, for a home on another engine."""

from datetime import date
from typing import Annotated

import typer

from waybill.cli import console, tables
from waybill.cli.options import HomeOption, parse_date
from waybill.core.errors import UsageError, WaybillError
from waybill.core.home import Home

MOST_ROWS_SHOWN = 3


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Start")(selftest)
    app.command(rich_help_panel="On call")(maintain)


def selftest(
    seed: Annotated[int | None, typer.Option(metavar="S", help="Play another history than the usual one.")] = None,
    folder: HomeOption = None,
) -> None:
    """Play a short history in a scratch schema of the configured warehouse, and compare every table with DuckDB's."""
    from waybill.trials import selftest as trial

    home = Home.locate(folder)
    comparisons = trial.run(home, trial.DEFAULT_SEED if seed is None else seed)
    console.say()
    tables.print_table(
        ["table", "read in", "rows", "result"],
        ((each.table, each.where, each.found.total(), "same" if each.agrees else "DIFFERS") for each in comparisons),
    )
    differing = [each for each in comparisons if not each.agrees]
    for each in differing:
        for label, rows in (("lacks", each.expected - each.found), ("also has", each.found - each.expected)):
            for row in list(rows)[:MOST_ROWS_SHOWN]:
                console.say(f"{each.table} in {each.where} {label}: {', '.join(map(str, row))}")
    engine = home.settings().warehouse.engine
    if differing:
        raise WaybillError(
            f"On {engine}, some tables differ from DuckDB's. Don't load into it until that is explained."
        )
    if engine == "duckdb":
        console.say("The engine is DuckDB itself, so this shows only that two runs agree.")
    else:
        console.say(f"Every table on {engine} equals DuckDB's.")


def maintain(
    first: Annotated[
        date | None,
        typer.Argument(metavar="[FROM]", parser=parse_date, help="The first date to compact.", show_default="all"),
    ] = None,
    last: Annotated[
        date | None, typer.Argument(metavar="[TO]", parser=parse_date, help="The last one.", show_default="FROM")
    ] = None,
    keep_days: Annotated[int, typer.Option(min=0, help="Keep Iceberg's snapshots of this many days.")] = 7,
    folder: HomeOption = None,
) -> None:
    """On Trino, compact small files and expire old snapshots. It changes no row, and waits for any load."""
    from waybill.warehouse import catalog
    from waybill.warehouse.engines import maintenance
    from waybill.warehouse.engines.mirror import Mirror
    from waybill.warehouse.workplaces import workplace_of
    from waybill.warehouse.writer import open_writer

    home = Home.locate(folder)
    if first and last and first > last:
        raise UsageError(f"{first} is after {last}. Give the earlier date first.")
    if (engine := home.require().settings().warehouse.engine) != "trino":
        console.say(f"There is nothing to do on {engine}, whose files are kept in order as they are written.")
        return
    with open_writer(home, "maintain", keeps_clock=False) as writer:
        mirror = workplace_of(writer)
        assert isinstance(mirror, Mirror)
        # The engine will name this run as its last, so the record must know of it.
        catalog.write(writer)
        for done in maintenance.maintain(mirror.copies, first or date.min, last or first or date.max, keep_days):
            console.say(done)
