"""Commands that load, and the frame that every command which may publish shares."""

from collections.abc import Callable
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption, NowOption, VerboseOption, parse_date
from waybill.core import progress
from waybill.core.home import Home

if TYPE_CHECKING:
    from waybill.operations.summary import Summary
    from waybill.warehouse.writer import Writer


def run(folder: HomeOption = None, now: NowOption = None, verbose: VerboseOption = False) -> None:
    """The nightly load: read the new files, work out what changed, check it and publish."""
    finish(run_job(Home.locate(folder), "run", now, job="nightly_load"))


def backfill(
    first: Annotated[date, typer.Argument(metavar="FROM", parser=parse_date, help="The first event date.")],
    last: Annotated[
        date | None, typer.Argument(metavar="[TO]", parser=parse_date, help="The last one.", show_default="FROM")
    ] = None,
    folder: HomeOption = None,
    now: NowOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Rebuild event dates from raw in one run, and publish any difference. Late files never need this."""
    from waybill.operations import pipeline

    dates = (first, last or first)
    finish(
        run_job(
            Home.locate(folder),
            f"backfill {dates[0]} {dates[1]}",
            now,
            before=lambda writer: pipeline.request_backfill(writer, *dates),
            dates=dates,
        )
    )


def run_job(
    home: Home,
    command: str,
    now: datetime | None,
    *,
    job: str = "rebuild",
    before: "Callable[[Writer], str | None] | None" = None,
    dates: tuple[date, date] | None = None,
) -> "Summary":
    """Under one hold of the writer's lock: do `before` and say what it returns, then run a Dagster job."""
    from waybill.operations import pipeline
    from waybill.operations.summary import summarize, with_exports

    with pipeline.session(home, command, now) as writer:
        if before and (said := before(writer)):
            console.say(said)
        with pipeline.step(writer):
            progress.stage("Starting")
            # Dagster takes seconds to import, so every mistake in the command has been looked for by now.
            from waybill.orchestration.launching import launch, report_exports

            problem = launch(writer, job, command, dates)
        summary = summarize(writer, has_landed=job == "nightly_load", other_problem=problem)
    if writer.settings.exports:
        report_exports(home)
    return with_exports(summary, home, writer.settings.exports)


def finish(summary: "Summary") -> None:
    """Lines that are not indented are headings, and a blank line parts what landed, changed and needs doing."""
    parts = ((summary.landed, "bold"), (summary.changed, "bold"), (summary.to_do, "bold yellow"))
    for place, (lines, style) in enumerate(part for part in parts if part[0]):
        for line in ["", *lines] if place else lines:
            console.say(line, style="" if line.startswith(" ") else style)
    if summary.problem:
        console.warn(summary.problem, style="bold red")
    raise typer.Exit(summary.exit_status)
