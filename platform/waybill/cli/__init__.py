"""The `waybill` command: parse, call, print.

Commands import what they need when they run, so that reading and `--help` never wait for Dagster or dbt.
"""

import gc
import os
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import duckdb
import typer

from waybill.cli import (
    bench,
    claims,
    console,
    demo,
    evidence,
    extending,
    finance,
    homes,
    inspect,
    lint_views,
    loads,
    on_call,
    queries,
    recovery,
    reports,
    selftest,
    sources_yml,
)
from waybill.core.errors import WaybillError

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start": [homes.init, demo.demo, homes.ui, homes.backup],
    "Load": [loads.run, loads.backfill, inspect.inspect, inspect.presets],
    "Read": [queries.sql, queries.diff],
    "Other dbt projects": [sources_yml.sources_yml, lint_views.lint_views],
}

app = typer.Typer(
    help="Loads late, repeated and corrected carrier files into a warehouse that finance can close its books on.",
    no_args_is_help=True,
    add_completion=False,
    # Typer's tracebacks show local variables, which may hold secrets.
    pretty_exceptions_enable=False,
)
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
for _module in (evidence, on_call, recovery, extending, finance, claims, reports, bench, selftest):
    _module.register(app)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        console.say(metadata.version("waybill"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the release.")] = False,
) -> None:
    pass


def main() -> None:
    # Importing Dagster and dbt makes millions of objects that never die, and the collector would walk them often.
    gc.set_threshold(100_000, 20, 100)
    try:
        with console.progress():
            app()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (WaybillError, OSError, duckdb.Error) as error:
        console.warn(str(error), style="bold red")
        sys.exit(error.exit_status if isinstance(error, WaybillError) else 1)
    finally:
        # Otherwise the interpreter walks them all once more on its way out.
        gc.freeze()
