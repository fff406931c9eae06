"""The jobs that the schedule, the UI and the command line all run."""

from datetime import timedelta

import dagster as dg

from waybill.core.settings import Settings
from waybill.orchestration.partitions import nearest_key

PENDING_ONLY_TAG = "waybill/pending_only"
"""Marks a run that builds only what is pending. Any other run rebuilds its partitions from raw."""

_ON_REQUEST = dg.AssetSelection.tag("waybill/on_request", "true")

nightly_load = dg.define_asset_job(
    "nightly_load",
    dg.AssetSelection.all() - _ON_REQUEST,
    description="Lands the inbox, then builds, checks and publishes whatever that changes, on any date.",
)

rebuild = dg.define_asset_job(
    "rebuild",
    dg.AssetSelection.assets("raw_events", "raw_carriers", "raw_costs", "raw_reports").downstream(include_self=False)
    - _ON_REQUEST,
    description="Rebuilds a range of days from raw in one run, and publishes any difference. It lands no files.",
)


def nightly_schedule(settings: Settings, days: dg.DailyPartitionsDefinition) -> dg.ScheduleDefinition:
    @dg.schedule(
        job=nightly_load,
        cron_schedule="0 1 * * *",
        execution_timezone=settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        """The load, at 01:00 business time, for yesterday's partition."""
        yesterday = context.scheduled_execution_time.date() - timedelta(days=1)
        return dg.RunRequest(partition_key=nearest_key(days, yesterday), tags={PENDING_ONLY_TAG: "true"})

    return nightly
