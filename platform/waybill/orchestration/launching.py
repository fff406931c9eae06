"""Runs a job for a command: in this process, with the command's writer, in the history that the UI shows."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import dagster as dg
from sqlalchemy.exc import DBAPIError

from waybill import orchestration
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.operations import pipeline
from waybill.operations.stopping import STOPPED
from waybill.orchestration.internals import NO_CAPTURE, EventLog
from waybill.orchestration.jobs import PENDING_ONLY_TAG, QUIET
from waybill.orchestration.outcomes import causes_of
from waybill.orchestration.partitions import RANGE_TAGS, nearest_key
from waybill.warehouse.writer import Writer

COMMAND_TAG = "waybill/command"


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


def execute(
    instance: dg.DagsterInstance,
    writer: Writer,
    job: dg.JobDefinition,
    command: str,
    dates: tuple[date, date] | None = None,
) -> str | None:
    """Build what is pending, in a run for `dates` or else for yesterday. The job's steps share the writer."""
    tags = {COMMAND_TAG: command, PENDING_ONLY_TAG: "true"}
    days = job.partitions_def
    assert isinstance(days, dg.TimeWindowPartitionsDefinition)
    keys = sorted({nearest_key(days, day) for day in dates or [writer.today - timedelta(days=1)]})
    if len(keys) > 1:
        tags |= dict(zip(RANGE_TAGS, keys, strict=True))
    _fail_abandoned_runs(instance)
    result = job.execute_in_process(
        instance=instance,
        partition_key=keys[0] if len(keys) == 1 else None,
        tags=tags,
        run_config=QUIET,
        raise_on_error=False,
    )
    outcome, _ = pipeline.outcome_of(writer)
    if result.success or outcome in ("held", "blocked", "failed"):
        return None
    causes = causes_of(result)
    if outcome and not causes and result.get_step_failure_events():
        # The load was partial, which the command says itself.
        return None
    if not outcome:
        writer.record_outcome("failed", causes or STOPPED)
    return causes or f"The run failed after it had loaded: {STOPPED}."


@contextmanager
def _explaining_storage_errors(home: Home) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, DBAPIError) as error:
        raise WaybillError(
            f"Dagster could not keep its history in {home.dagster}: {getattr(error, 'orig', error)}. Check the disk. "
            "If the history is damaged, remove that folder: nothing else depends on it."
        ) from None


def _fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """The caller holds the writer's lock, so any other command's run that looks alive was killed."""
    unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished)):
        if COMMAND_TAG in run.tags and not run.parent_run_id:
            instance.report_run_failed(run, "The command's process ended before the run did.")
