"""Runs a job of the load in this process, under a writer that is already held."""

from datetime import date, timedelta

import dagster as dg

from waybill.operations import pipeline
from waybill.operations.stopping import STOPPED
from waybill.orchestration.jobs import PENDING_ONLY_TAG, QUIET
from waybill.orchestration.outcomes import causes_of
from waybill.orchestration.partitions import RANGE_TAGS, nearest_key
from waybill.warehouse.writer import Writer

COMMAND_TAG = "waybill/command"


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


def _fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """The caller holds the writer's lock, so any other command's run that looks alive was killed."""
    unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished)):
        if COMMAND_TAG in run.tags and not run.parent_run_id:
            instance.report_run_failed(run, "The command's process ended before the run did.")
