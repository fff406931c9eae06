"""The sensor that captures a report when it changes."""

import time
from itertools import takewhile

import dagster as dg
from filelock import FileLock, Timeout

from waybill.core.home import Home
from waybill.orchestration.names import Names
from waybill.publishing.reports import watch
from waybill.transform.builds import fingerprint

SECONDS_BETWEEN_LOOKS = 8
"""The daemon wakes every five seconds, so this comes to ten."""
SECONDS_BETWEEN_DOWNLOADS = 18
SECONDS_TO_TAKE_THE_LOCK = 300
"""A run that started longer ago than this, is unfinished and lacks the writer's lock was killed."""
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 10, 900
CHANGES_TAG = "waybill/report_changes"


def report_sensor(home: Home, names: Names) -> dg.SensorDefinition:
    job_name = names.of("capture_reports")

    @dg.sensor(
        name=names.of("report_changed"),
        job_name=job_name,
        minimum_interval_seconds=SECONDS_BETWEEN_LOOKS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def report_changed(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Captures a report when its file or URL changes, and tries again after a run that failed.

        It uses no run key, which a failed run or a return to earlier content would have spent.
        """
        runs = context.instance.get_run_records(dg.RunsFilter(job_name=job_name), limit=10)
        if is_writing(home) or (runs and not runs[0].dagster_run.is_finished and _may_be_starting(runs[0])):
            return dg.SkipReason("A run is under way.")

        at_urls = abs(time.time() - float(context.cursor or 0)) >= SECONDS_BETWEEN_DOWNLOADS
        if at_urls:
            context.update_cursor(str(time.time()))
        outlook = watch.look(home, at_urls)
        failed = list(takewhile(lambda run: not run.dagster_run.is_success, runs))
        if not (outlook.changed or outlook.is_unfinished or failed):
            notes = (f"The report {name} could not be fetched: {why}." for name, why in outlook.unreachable.items())
            return dg.SkipReason(" ".join(["No report has changed.", *notes]))

        # New content never waits for a retry's turn, since it could be overwritten meanwhile.
        changes = fingerprint(outlook.changed)[:12]
        if failed and (not outlook.changed or failed[0].dagster_run.tags.get(CHANGES_TAG) == changes):
            pause = min(FIRST_RETRY_SECONDS * 2 ** (len(failed) - 1), LONGEST_RETRY_SECONDS)
            if (left := pause - _seconds_since(failed[0])) > 0:
                return dg.SkipReason(f"The last run failed. The next try is in {left:.0f} seconds.")
        choice = {"config": {"reports": sorted(outlook.changed)}}
        return dg.RunRequest(run_config={"ops": {names.step("reports"): choice}}, tags={CHANGES_TAG: changes})

    return report_changed


def is_writing(home: Home) -> bool:
    try:
        with FileLock(home.private / "writer.lock", timeout=0):
            return False
    except Timeout:
        return True


def _may_be_starting(run: dg.RunRecord) -> bool:
    return run.dagster_run.status != dg.DagsterRunStatus.STARTED or _seconds_since(run) < SECONDS_TO_TAKE_THE_LOCK


def _seconds_since(run: dg.RunRecord) -> float:
    return time.time() - run.update_timestamp.timestamp()
