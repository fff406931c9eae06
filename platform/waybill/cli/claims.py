"""The commands for disputes."""

from pathlib import Path
from typing import Annotated

import typer

from waybill.cli import console
from waybill.cli.finance import ByOption
from waybill.cli.options import HomeOption, NowOption
from waybill.core.errors import UsageError
from waybill.core.home import Home

Parcels = Annotated[
    list[str], typer.Argument(metavar="SHIPMENT_ID...", help="From the table `disputes`.", show_default=False)
]
TheirCarrier = Annotated[str | None, typer.Option(metavar="ID", help="Their carrier, where an id has several.")]


def register(app: typer.Typer) -> None:
    for each in (claims, write_off, apply_credit):
        app.command(rich_help_panel="Finance")(each)


def claims(
    carrier: Annotated[str, typer.Option(metavar="ID", help="The carrier to claim from.", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The workbook to write.", show_default=False)],
    by: Annotated[str | None, typer.Option("--by", metavar="WHO", help="Record the disputes as claimed.")] = None,
    folder: HomeOption = None,
    now: NowOption = None,
) -> None:
    """Write a carrier's open disputes as a workbook that can be sent to it."""
    from waybill.core import clock
    from waybill.core.files import write_atomically
    from waybill.finance.claims import claim, draft
    from waybill.operations import pipeline
    from waybill.warehouse.reader import read_published

    home = Home.locate(folder)
    if out.is_dir() or out.suffix.lower() != ".xlsx":
        raise UsageError(f"A claim is a workbook, so give --out a file that ends in .xlsx, and not {out}.")
    if by is None:
        with read_published(home) as reader:
            made = draft(reader, carrier, clock.business_date(now or clock.real_now(), home.settings().timezone))
        write_atomically(out, made.content)
        console.say(f"{out}: a claim for {made.summary}.", "Nothing is recorded. When you send it, add --by WHO.")
        return
    with pipeline.session(home, "claims", now) as writer:
        made = claim(writer, carrier, by)
        # Asked again, it would find nothing open, and must not write over the claim that was made.
        if not made.parcels and out.exists():
            console.say(f"{carrier} has no open dispute, so {out} is left as it is.")
            return
        write_atomically(out, made.content)
    console.say(f"{out}: claimed {made.summary}.")


def write_off(
    shipment_ids: Parcels,
    by: ByOption,
    reason: Annotated[str, typer.Option(metavar="R", help="Why. It goes on the statement.", show_default=False)],
    carrier: TheirCarrier = None,
    folder: HomeOption = None,
    now: NowOption = None,
) -> None:
    """Give up some parcels' disputes. This changes no amount, since what was billed is in the books already."""
    from waybill import finance
    from waybill.operations import pipeline

    with pipeline.session(Home.locate(folder), "write-off", now) as writer:
        done = finance.write_off(writer, carrier, shipment_ids, by=by, reason=reason)
    console.say(done)


def apply_credit(
    shipment_ids: Parcels,
    invoice: Annotated[str, typer.Option(metavar="ID", help="The credit note's number.", show_default=False)],
    by: ByOption,
    carrier: TheirCarrier = None,
    folder: HomeOption = None,
    now: NowOption = None,
) -> None:
    """Set a credit that names no parcel against these parcels' disputes, in their order, as far as it goes."""
    from waybill import finance
    from waybill.operations import pipeline

    with pipeline.session(Home.locate(folder), "apply-credit", now) as writer:
        done = finance.apply_credit(writer, carrier, invoice, shipment_ids, by=by)
    console.say(done)
