"""Keeps Dagster's own history true and small. Nothing in the warehouse depends on it."""

import os
import shutil
from contextlib import suppress
from datetime import datetime, timedelta

import dagster as dg
from filelock import FileLock, Timeout

from waybill.core.home import Home

KEPT = timedelta(days=90)

_Status = dg.DagsterRunStatus


def fail_killed_runs(home: Home, instance: dg.DagsterInstance, service_started_at: datetime) -> None:
    """Each would keep a place in the queue for good, since Dagster's monitoring can't see a local process."""
    records = instance.get_run_records(dg.RunsFilter(statuses=[_Status.STARTING, _Status.STARTED, _Status.CANCELING]))
    with suppress(Timeout):
        # A command's run may be older than the service, and holds this lock for as long as it lives.
        for record in records:
            with FileLock(home.writer_lock, timeout=0):
                run = record.dagster_run
                is_gone = record.update_timestamp < service_started_at or _process_has_ended(instance, run)
                if is_gone and (now := instance.get_run_by_id(run.run_id)) and not now.is_finished:
                    instance.report_run_failed(
                        now, "Its process ended before the run did. The next run finishes the job."
                    )


def _process_has_ended(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.RUN_START):
        if pid := entry.get_dagster_event().pid:
            try:
                os.kill(pid, 0)
            except OSError as error:
                return isinstance(error, ProcessLookupError)
    return False


def prune(home: Home, instance: dg.DagsterInstance, now: datetime) -> None:
    """An old run stays, without its captured output, while it is the last to have made an asset or a partition."""
    finished = [_Status.SUCCESS, _Status.FAILURE, _Status.CANCELED]
    for run_id in instance.get_run_ids(dg.RunsFilter(statuses=finished, updated_before=now - KEPT)):
        shutil.rmtree(home.dagster / "storage" / run_id, ignore_errors=True)
        if not _is_still_shown(instance, run_id):
            instance.delete_run(run_id)
            # Dagster empties the run's own database, and leaves the file.
            for file in (home.dagster / "history" / "runs").glob(f"{run_id}.db*"):
                file.unlink(missing_ok=True)


def _is_still_shown(instance: dg.DagsterInstance, run_id: str) -> bool:
    for entry in reversed(instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)):
        event = entry.get_dagster_event()
        assert event.asset_key
        same = dg.AssetRecordsFilter(event.asset_key, asset_partitions=[event.partition] if event.partition else None)
        if any(last.run_id == run_id for last in instance.fetch_materializations(same, limit=1).records):
            return True
    return False
