"""Commands that show where a number came from."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption, parse_date
from waybill.core.home import Home
from waybill.core.wording import counted


def _text(argument: str) -> str:
    """An argument may hold bytes that are not UTF-8, which DuckDB would not take."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def explain(
    day: Annotated[date, typer.Argument(metavar="DATE", parser=parse_date, help="An event date.")],
    carrier: Annotated[
        str | None, typer.Option(metavar="ID", parser=_text, help='Only this carrier. "" is the blank one.')
    ] = None,
    since: Annotated[int, typer.Option(metavar="N", min=0, help="Only what changed after this version.")] = 0,
    version: Annotated[int | None, typer.Option(metavar="N", help="Stop at this version.")] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, max=1_000_000, help="The most files and rows to list for each cause.")
    ] = 10,
    folder: HomeOption = None,
) -> None:
    """Why a day's totals changed: by version, cause, file and row."""
    from waybill.cli.evidence_text import print_explanation
    from waybill.evidence import explaining

    found = explaining.explain(Home.locate(folder), day, carrier=carrier, version=version, since=since, limit=limit)
    print_explanation(found, day, carrier, since, limit)


def trace(
    shipment_id: Annotated[
        str, typer.Argument(metavar="SHIPMENT_ID", parser=_text, help="As in fct_shipments, with any prefix.")
    ],
    folder: HomeOption = None,
) -> None:
    """Every delivered row of a shipment and its fate, and the changes that were published."""
    from waybill.cli.evidence_text import print_trace
    from waybill.evidence import tracing

    print_trace(tracing.trace(Home.locate(folder), shipment_id), shipment_id.strip())


def verify(folder: HomeOption = None) -> None:
    """Compute everything again from the raw files, and compare. Changes nothing."""
    from waybill.evidence import verification

    outcome = verification.verify(Home.locate(folder))
    findings = outcome.findings
    console.say(*(f"ok     {claim}" for claim in findings.passed))
    console.say(*(f"FAULT  {fault.problem}\n       {fault.remedy}" for fault in findings.faults))
    console.say(*(f"note   {note}" for note in findings.notes))
    if findings.faults:
        console.warn(f"Verification failed, with {counted(len(findings.faults), 'fault')}. Nothing was changed.")
        raise typer.Exit(1)
    console.say(f"Version {outcome.version} is verified." if outcome.version else "Verified. Nothing is published yet.")


def sample(
    shipments: Annotated[int, typer.Option(metavar="N", min=1, help="How many shipments to draw.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the four CSV files.")],
    seed: Annotated[str, typer.Option(metavar="S", parser=_text, help="The same seed draws the same shipments.")] = "0",
    version: Annotated[int | None, typer.Option(metavar="N", help="Draw from this version.")] = None,
    folder: HomeOption = None,
) -> None:
    """Write an extract: some shipments with all their events, carriers, raw rows and cost lines."""
    from waybill.evidence.sampling import write_sample

    written = write_sample(Home.locate(folder), out, shipments, seed, version)
    if written.shipments < shipments:
        console.warn(f"Version {written.version} has only {counted(written.shipments, 'shipment')}.")
    console.say(f"Drew {counted(written.shipments, 'shipment')} from version {written.version} with seed {seed}.")
    console.say(*(f"  {out / file}: {counted(rows, 'row')}" for file, rows in written.rows_by_file.items()))


def register(app: typer.Typer) -> None:
    for command in (explain, trace, sample, verify):
        app.command(rich_help_panel="Read")(command)
