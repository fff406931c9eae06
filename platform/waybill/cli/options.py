"""The options that many commands share."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from waybill.cli import console
from waybill.core.clock import parse_time
from waybill.core.errors import UsageError

HomeOption = Annotated[
    Path | None,
    typer.Option("--home", metavar="DIR", help="The home's folder.", show_default="WAYBILL_HOME, else ./waybill-data"),
]
NowOption = Annotated[
    datetime | None,
    typer.Option(
        "--now",
        metavar="TIMESTAMP",
        parser=parse_time,
        help="Stands in for the clock: from the last run's time to the real time. UTC, unless it has an offset.",
        show_default=False,
    ),
]
VerboseOption = Annotated[
    bool,
    typer.Option("--verbose", "-v", callback=console.set_verbose, help="Name each file, model and check as it starts."),
]


def parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise UsageError(f'"{text}" is not a date. Write one such as 2026-03-01.') from None
