"""Brings the exports up to date after each command that writes. Nothing about them ever fails that command."""

import logging
from contextlib import ExitStack, suppress
from datetime import datetime

import duckdb

from waybill import exporting
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.progress import stage
from waybill.core.settings import Settings
from waybill.operations import alerts
from waybill.operations.findings import of_exports
from waybill.operations.stopping import STOPPED
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


def follow(writer: Writer, unlocked: ExitStack) -> None:
    """Call it as the run ends. `unlocked` closes after the writer has, so no other run waits for an export."""
    if not writer.settings.exports:
        return
    with suppress(duckdb.Error):
        if writer.warehouse.value("select detail from control.runs where run_id = ?", writer.run_id) == STOPPED:
            return

    def after(kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or issubclass(kind, Exception):
            try:
                update(writer.home, writer.settings, list(writer.settings.exports), writer.now)
            except (WaybillError, OSError, duckdb.Error) as error:
                log.warning("The exports could not be brought up to date, and the next run tries again: %s", error)

    unlocked.push(after)


def update(home: Home, settings: Settings, names: list[str], now: datetime) -> dict[str, exporting.Outcome]:
    stage("Updating the exports")
    outcomes = exporting.bring_up_to_date(home, names, now)
    failed = {name: outcome.problem for name, outcome in outcomes.items() if outcome.problem}
    for name, problem in failed.items():
        log.warning("The export %s failed: %s The next run tries again.", name, problem)
    if failed:
        alerts.send(home, settings, now, lambda survey: of_exports(home, settings, survey.wants))
    return outcomes
