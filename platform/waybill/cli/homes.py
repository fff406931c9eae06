"""Commands that make, serve and copy a home."""

import os
import shlex
import shutil
import socket
from pathlib import Path
from typing import Annotated

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption, NowOption
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.wording import command, size
from waybill.operations import copies
from waybill.warehouse import disk


def init(folder: HomeOption = None, now: NowOption = None) -> None:
    """Make the home, with a commented waybill.toml and an empty project/. Nothing that is already there is changed."""
    home = Home.locate(folder).create()
    copies.write_catalog(home, "init", now)
    console.say(
        f"The home is {home.root}. Its settings are in waybill.toml.",
        "Put carrier files in inbox/events/, then run `waybill run`.",
        "Your own dbt models, tests and macros go in project/.",
        "To let `dagster dev` use this home and share its history:",
        f"export WAYBILL_HOME={shlex.quote(str(home.root))}",
        f"export DAGSTER_HOME={shlex.quote(str(home.dagster))}",
    )


def ui(
    folder: HomeOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Serve Dagster's UI on loopback, and run its daemon, which starts the nightly load."""
    home = Home.locate(folder).require()
    home.settings()
    if (free := shutil.disk_usage(home.root).free) < disk.FULL_BYTES:
        raise WaybillError(f"The disk of {home.root} is full: {size(free)} is free. Add room, then start again.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise WaybillError(
            f"Port {port} can't be used ({os.strerror(error.errno or 0)}). Give another with --port."
        ) from None
    console.say(f"Dagster is starting on http://127.0.0.1:{port}. Stop it with Ctrl-C.")
    from waybill.orchestration.service import serve

    serve(home.create(), port)


def backup(
    destination: Annotated[Path, typer.Argument(metavar="DEST", help="A new or empty folder.")],
    inbox: Annotated[
        bool, typer.Option(help="Raw has every file that has landed, so the inbox may be left out.")
    ] = True,
    folder: HomeOption = None,
    now: NowOption = None,
) -> None:
    """Copy the home as it stands between two runs. The copy is a home, and works where it is."""
    copy = copies.back_up(Home.locate(folder), destination, with_inbox=inbox, now=now)
    console.say(f"Backed up to {copy.root}. Check it with `{command('verify', '--home', copy.root)}`.")
