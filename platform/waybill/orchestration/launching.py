"""Runs a job for a command: in this process, with the command's writer, in the history that the UI shows."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg
from sqlalchemy.exc import DBAPIError

from waybill import orchestration
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.orchestration import exports
from waybill.orchestration.executing import execute
from waybill.orchestration.internals import NO_CAPTURE, EventLog
from waybill.orchestration.names import Names
from waybill.warehouse.writer import Writer


def open_instance(home: Home) -> dg.DagsterInstance:
    # Capturing a step's output would take the terminal from the progress line, and start two processes a step.
    # dagster.yaml switches telemetry off too, but Dagster doesn't find it under a path that has brackets.
    overrides: dict[str, Any] = {"compute_logs": NO_CAPTURE, "telemetry": {"enabled": False}}
    if not _names_a_storage(home.dagster / "dagster.yaml"):
        folder = {"base_dir": str(home.dagster / "history" / "runs")}
        overrides["event_log_storage"] = {"module": EventLog.__module__, "class": EventLog.__name__, "config": folder}
    return dg.DagsterInstance.local_temp(str(home.dagster), overrides=overrides)


def _names_a_storage(file: Path) -> bool:
    return file.exists() and bool(re.search(r"^(event_log_)?storage\b", file.read_text(encoding="utf-8"), re.MULTILINE))


def launch(writer: Writer, job_name: str, command: str, dates: tuple[date, date] | None = None) -> str | None:
    """How the load went is the writer's outcome. Returns what failed beside it."""
    with _explaining_storage_errors(writer.home), open_instance(writer.home) as instance:
        job = orchestration.build_definitions(writer.home, writer).resolve_job_def(job_name)
        return execute(instance, writer, job, command, dates)


def report_exports(home: Home) -> None:
    """They follow a command's run. The daemon's sensor reports them too, so a damaged history can be passed over."""
    with suppress(sqlite3.Error, DBAPIError), open_instance(home) as instance:
        exports.report(instance, home, Names())


@contextmanager
def _explaining_storage_errors(home: Home) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, DBAPIError) as error:
        raise WaybillError(
            f"Dagster could not keep its history in {home.dagster}: {getattr(error, 'orig', error)}. Check the disk. "
            "If the history is damaged, remove that folder: nothing else depends on it."
        ) from None
