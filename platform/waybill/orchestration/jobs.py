"""The jobs that load, and the schedule. The UI and the command line run the same ones."""

from datetime import timedelta
from typing import Any

import dagster as dg

from waybill.core.settings import Settings
from waybill.orchestration.graph import RAW
from waybill.orchestration.partitions import event_dates, nearest_key

PENDING_ONLY_TAG = "waybill/pending_only"
"""Marks a run that builds only what is pending. Any other run also rebuilds its partitions from raw."""
LOAD_TAG = "waybill/load"
"""Marks the assets of the load itself."""
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
"""The configuration of a run that a command or another run starts, and reports on."""

_LOAD = dg.AssetSelection.tag(LOAD_TAG, "")


def nightly_load(also: list[dg.AssetKey]) -> Any:
    return dg.define_asset_job(
        "nightly_load",
        _LOAD | dg.AssetSelection.assets(*also),
        description="Lands the inbox, then builds, checks and publishes. A load covers every date, whichever "
        "partition you pick, so take the latest.",
        executor_def=dg.in_process_executor,
    )


rebuild = dg.define_asset_job(
    "rebuild",
    _LOAD - dg.AssetSelection.assets(*RAW.values()),
    description="Rebuilds the days that you pick from raw, in one run. It lands no files, and publishes whatever "
    "differs on any date.",
    executor_def=dg.in_process_executor,
)

capture_reports = dg.define_asset_job(
    "capture_reports",
    _LOAD & dg.AssetSelection.groups("reports") | dg.AssetSelection.assets(RAW["reports"]),
    description="Lands the reports, snapshots those that changed and writes their downstream files.",
    executor_def=dg.in_process_executor,
)


def nightly_schedule(settings: Settings) -> dg.ScheduleDefinition:
    @dg.schedule(
        job_name="nightly_load",
        cron_schedule="0 1 * * *",
        execution_timezone=settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        """The load, at 01:00 business time. It is filed under yesterday's partition, and covers every date."""
        yesterday = context.scheduled_execution_time.date() - timedelta(days=1)
        key = nearest_key(event_dates(settings), yesterday)
        return dg.RunRequest(partition_key=key, tags={PENDING_ONLY_TAG: "true"})

    return nightly
