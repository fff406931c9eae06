"""Commands that make, serve and copy a home."""

import errno
import os
import shlex
import shutil
import socket
from pathlib import Path
from typing import Annotated

import tomlkit
import typer

from waybill.cli import console
from waybill.cli.options import HomeOption, NowOption
from waybill.core.errors import UsageError, WaybillError
from waybill.core.home import Home
from waybill.core.settings import parse_settings
from waybill.core.wording import command, size
from waybill.operations import copies
from waybill.warehouse import disk


def init(
    timezone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE", help="The business time zone, such as Europe/Berlin.", show_default="this machine's"
        ),
    ] = None,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="The books' currency.", show_default="USD")
    ] = None,
    folder: HomeOption = None,
    now: NowOption = None,
) -> None:
    """Make the home, with a commented waybill.toml and an empty project/. Nothing that is already there is changed."""
    home = Home.locate(folder)
    given = {key: value for key, value in (("timezone", timezone), ("currency", currency)) if value is not None}
    if is_new := not home.settings_file.exists():
        given = {"timezone": timezone or _machine_zone(), "currency": "USD"} | given
    wanted = parse_settings(tomlkit.dumps(given), "The option is wrong")
    lines = "".join(f'{key} = "{getattr(wanted, key)}"\n' for key in given)
    if not is_new and any(getattr(wanted, key) != getattr(home.settings(), key) for key in given):
        raise UsageError(f"{home.settings_file} is there already, and init leaves it alone. Set this in it:\n{lines}")
    is_new = is_new and not home.catalog.exists()
    home.create()
    if is_new:
        template = home.settings_file.read_text(encoding="utf-8")
        home.settings_file.write_text(template.replace("\n\n", f"\n\n{lines}\n", 1), encoding="utf-8")
    copies.write_catalog(home, "init", now)
    settings = home.settings()
    console.say(
        f"The home is {home.root}. Its settings are in waybill.toml.",
        f'It has timezone = "{settings.timezone}" and currency = "{settings.currency}". Change them there.',
        "Put carrier files in inbox/events/, then run `waybill run`.",
        "Your own dbt models, tests and macros go in project/.",
        "To let `dagster dev` use this home and share its history:",
        f"export WAYBILL_HOME={shlex.quote(str(home.root))}",
        f"export DAGSTER_HOME={shlex.quote(str(home.dagster))}",
    )


def _machine_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return (get_localzone_name() or "UTC").replace("Etc/UTC", "UTC")
    except (LookupError, ValueError) as error:
        raise UsageError(f"This machine's time zone has no name ({error}). Give one with --timezone.") from None


def ui(
    folder: HomeOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to serve on.")] = 3000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to serve on.")] = "127.0.0.1",
    read_only: Annotated[bool, typer.Option("--read-only", help="Let nobody launch or change anything there.")] = False,
    without_login: Annotated[
        bool, typer.Option("--without-login", help="Accept that whoever reaches --host can run every job.")
    ] = False,
) -> None:
    """Serve Dagster's UI, on loopback by default, and run its daemon, which starts the nightly load."""
    from waybill.landing.origins.addresses import is_this_machine

    if not (is_this_machine(host) or read_only or without_login):
        raise UsageError(
            f'The UI has no login, so whoever can reach "{host}" could withdraw files and close months. Add '
            "--read-only, or --without-login if a proxy or the network keeps others out."
        )
    home = Home.locate(folder).require()
    home.settings()
    if (free := shutil.disk_usage(home.root).free) < disk.FULL_BYTES:
        raise WaybillError(f"The disk of {home.root} is full: {size(free)} is free. Add room, then start again.")
    is_ipv6 = ":" in host
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET).close()
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise UsageError(f'"{host}" is no address of this machine. Give --host one, or 0.0.0.0 for all.') from None
        raise WaybillError(
            f"Port {port} can't be used ({os.strerror(error.errno or 0)}). Give another with --port."
        ) from None
    console.say(f"Dagster is starting on http://{f'[{host}]' if is_ipv6 else host}:{port}. Stop it with Ctrl-C.")
    console.share_terminal()
    from waybill.orchestration.service import serve

    serve(home.create(), port, host, read_only)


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
