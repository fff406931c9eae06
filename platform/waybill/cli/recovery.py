"""`waybill recover`."""

from typing import Annotated

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption, NowOption
from waybill.core.home import Home


def recover(
    clock: Annotated[
        bool, typer.Option("--clock", help="Also move each recorded time that lies in the future back to now.")
    ] = False,
    folder: HomeOption = None,
    now: NowOption = None,
) -> None:
    """Rebuild private/ from the record in raw/ and published/, and any damaged file that can be made again.

    It is safe on a sound home. Closed months stay closed, and withdrawn files stay out.
    """
    from waybill.operations import recovery

    console.say(*recovery.recover(Home.locate(folder), now, resets_clock=clock))


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="On call")(recover)
