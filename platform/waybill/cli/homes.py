"""Commands that make a home, and that serve one."""

import os
import shlex
import socket
import sys
from typing import Annotated

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption, NowOption
from waybill.errors import WaybillError
from waybill.home import Home


def init(folder: HomeOption = None, now: NowOption = None) -> None:
    """Make the home, with a commented waybill.toml. Nothing that is already there is changed."""
    from waybill.publishing import catalog
    from waybill.writer import open_writer

    home = Home.locate(folder).create()
    with open_writer(home, "init", now, keeps_clock=False) as writer:
        catalog.write(writer)
    console.say(
        f"The home is {home.root}. Its settings are in waybill.toml.",
        "Put carrier files in inbox/events/, then run `waybill run`.",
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
    home.create()
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise WaybillError(
            f"Port {port} can't be used ({os.strerror(error.errno or 0)}). Give another with --port."
        ) from None
    console.say(f"Dagster is starting on http://127.0.0.1:{port}. Stop it with Ctrl-C.")
    os.chdir(home.dagster)
    os.execve(
        sys.executable,
        [sys.executable, "-m", "dagster", "dev", "-m", "waybill.definitions", "-h", "127.0.0.1", "-p", str(port)],
        os.environ | {"WAYBILL_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)},
    )
