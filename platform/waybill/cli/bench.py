"""`waybill bench`."""

import shutil
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from waybill.cli import console, tables
from waybill.core.errors import UsageError, WaybillError
from waybill.core.wording import counted
from waybill.trials.bench.plan import GROWTH_FACTOR, Part, Plan, Size, select_parts

_FEWEST_PARCELS = 10
_MOST_PARCELS = 50_000_000
_MOST_DAYS = 200  # ten times as many must fit after the default start_date


class Format(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    JSON = "json"


def bench(
    parcels: Annotated[
        int, typer.Option(min=_FEWEST_PARCELS, max=_MOST_PARCELS, metavar="N", help="A day. Full size is 2100000.")
    ] = 50_000,
    days: Annotated[int, typer.Option(min=1, max=_MOST_DAYS, metavar="N", help="Of history, before the night.")] = 30,
    only: Annotated[list[str] | None, typer.Option(metavar="PARTS", help=f"Some of: {', '.join(Part)}.")] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="PARTS", help="Leave these out.")] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the files and loaded histories here, for later runs.")
    ] = None,
    sqlmesh_python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The Python of an environment that has SQLMesh.")
    ] = None,
    small_parcels: Annotated[
        int | None,
        typer.Option(
            min=_FEWEST_PARCELS, max=_MOST_PARCELS, metavar="N", help="For query and growth.", show_default="a tenth"
        ),
    ] = None,
    old_files: Annotated[int, typer.Option(min=1, metavar="N", help="In the inbox of the idle run.")] = 10_000,
    distinct_files: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Of those. Copies are quicker to set up.", show_default="all")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Of the quickest parts.")] = 3,
    memory_limit_mb: Annotated[int | None, typer.Option(min=256, metavar="N", help="Waybill's setting.")] = None,
    output: Annotated[Format, typer.Option("--format", help="How to print the results.")] = Format.TABLE,
    home: Annotated[Path | None, typer.Option(hidden=True, help="Accepted as everywhere, and never opened.")] = None,
) -> None:
    """Measure a night against the alternatives, on generated files in a folder of its own."""
    from waybill.trials.bench import report
    from waybill.trials.bench.running import run_benchmark

    plan = Plan(
        parts=select_parts(only or [], skip or []),
        size=Size(parcels, days),
        small_size=Size(small_parcels or max(parcels // GROWTH_FACTOR, _FEWEST_PARCELS), days),
        old_files=old_files,
        distinct_files=min(distinct_files or old_files, old_files),
        repeats=repeats,
        memory_limit_mb=memory_limit_mb,
        sqlmesh_python=_program(sqlmesh_python) if sqlmesh_python else None,
    )
    # Unwinding is what removes the folder, which can hold many gigabytes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    outcome = run_benchmark(plan, keep, lambda result: console.warn(report.one_line(result)))
    if output == Format.JSON:
        console.say(report.as_json(plan, outcome))
    else:
        for table in report.tables(plan, outcome):
            if output == Format.MARKDOWN:
                console.say(*report.as_markdown(table))
            else:
                tables.print_table(*table)
            console.say("")
        console.say(*report.notes(plan, outcome))
    if outcome.wrong:
        wrong = "; ".join(f"{result.title}: {counted(result.rows_off or 0, 'row')}" for result in outcome.wrong)
        raise WaybillError(f"Waybill differs from the right answer ({wrong}).")
    if outcome.failed:
        raise typer.Exit(1)


def _program(path: Path) -> Path:
    found = shutil.which(path.expanduser())
    if found is None:
        raise UsageError(f"--sqlmesh-python {path} is not a program. Name one such as sqlmesh-env/bin/python.")
    # Not resolved: an environment's Python is a link to one that lacks its packages.
    return Path(found).absolute()


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Measure")(bench)
