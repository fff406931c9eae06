"""`waybill selftest`."""

from typing import Annotated

import typer

from waybill.cli import console, tables
from waybill.cli.options import HomeOption
from waybill.core.errors import WaybillError
from waybill.core.home import Home

MOST_ROWS_SHOWN = 3


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Start")(selftest)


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
