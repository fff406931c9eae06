"""The report assets, their job, and the sensor that starts it."""

import time
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import dagster as dg
from dagster_dbt import dbt_assets
from filelock import FileLock, Timeout

from waybill.core.home import Home
from waybill.core.wording import listed
from waybill.landing.reports import landing
from waybill.landing.reports.queue import last_capture_id
from waybill.operations import pipeline
from waybill.orchestration.dbt import Result, Translator, asset_manifest, results, selected_nodes
from waybill.publishing.reports import keys, versions, watch
from waybill.transform.builds import fingerprint
from waybill.transform.project import Project
from waybill.warehouse.writer import Writer

GROUP = "reports"
SECONDS_BETWEEN_LOOKS = 8
"""The daemon wakes every five seconds, so this comes to ten."""
SECONDS_BETWEEN_DOWNLOADS = 18
SECONDS_TO_START_A_RUN = 45
"""A run that is older than this, unfinished and without the writer's lock was killed."""
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 10, 900
CHANGES_TAG = "waybill/report_changes"


class ReportChoice(dg.Config):
    names: list[str] | None = None
    """The reports to land. By default, all."""


@dg.asset(group_name=GROUP, kinds={"python", "duckdb"})
def raw_reports(
    context: dg.AssetExecutionContext, config: ReportChoice, writer: dg.ResourceParam[Writer]
) -> dg.MaterializeResult[None]:
    """Undated reports, from inbox/reports/ or a URL. Each delivery's bytes are kept, and its cells are stored as text.

    An empty or unreachable report warns, and its last version stays.
    """
    with pipeline.step(writer):
        landed = landing.land(writer, config.names)
    for warning in landed.warnings:
        context.log.warning(warning)
    return dg.MaterializeResult(
        metadata={
            "files_landed": len(landed.loaded),
            "files_refused": len(landed.refused),
            "rows_read": landed.rows_read,
            "paths": listed(landed.loaded, most=50),
            "warnings": "\n".join(landed.warnings),
        },
        data_version=dg.DataVersion(str(last_capture_id(writer))),
    )


def snapshot_assets(project: Project) -> dg.AssetsDefinition:
    @dbt_assets(
        name="report_snapshot",
        manifest=asset_manifest(project),
        select=f"tag:{versions.REPORTS.name}",
        dagster_dbt_translator=Translator(),
    )
    def assets(context: dg.AssetExecutionContext, writer: dg.ResourceParam[Writer]) -> Iterator[Result]:
        with pipeline.step(writer):
            asked = selected_nodes(context) if versions.is_waiting(writer) else set()
            build = versions.snapshot(writer, asked)
        yield from results(context, writer, project, asked, build)
        with pipeline.step(writer):
            build.raise_for_errors()

    return assets


@dg.asset(deps=[versions.SNAPSHOT], group_name=GROUP, kinds={"python", "csv"}, output_required=False)
def report_keys(
    context: dg.AssetExecutionContext, writer: dg.ResourceParam[Writer]
) -> Iterator[dg.MaterializeResult[None]]:
    """The key columns of each report version, at published/reports/NAME/VERSION.csv.

    It is materialized once for each version, and not by a run that has none to write.
    """
    with pipeline.step(writer):
        written = keys.write_missing(writer)
    for warning in written.warnings:
        context.log.warning(warning)
    for place, (version, file) in enumerate(written.files, 1):
        metadata: dict[str, Any] = {
            "report": version.report_name,
            "report_version": version.number,
            "dagster/row_count": version.row_count,
            "path": dg.MetadataValue.path(file),
        }
        # A step has one result, so the versions before its last are logged.
        if place < len(written.files):
            context.log_event(dg.AssetMaterialization(context.asset_key, metadata=metadata))
        else:
            yield dg.MaterializeResult(metadata=metadata)


capture_reports = dg.define_asset_job(
    "capture_reports",
    dg.AssetSelection.groups(GROUP),
    description="Lands the reports, snapshots those that changed and writes their downstream files.",
)


def report_sensor(home: Home) -> dg.SensorDefinition:
    @dg.sensor(
        job=capture_reports,
        minimum_interval_seconds=SECONDS_BETWEEN_LOOKS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def report_changed(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Captures a report when its file or URL changes, and tries again after a run that failed.

        It uses no run key, which a failed run or a return to earlier content would have spent.
        """
        runs = context.instance.get_run_records(dg.RunsFilter(job_name=capture_reports.name), limit=10)
        if _is_writing(home) or (runs and not runs[0].dagster_run.is_finished and _may_be_starting(runs[0])):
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
        choice = ReportChoice(names=sorted(outlook.changed))
        return dg.RunRequest(run_config=dg.RunConfig(ops={"raw_reports": choice}), tags={CHANGES_TAG: changes})

    return report_changed


def _is_writing(home: Home) -> bool:
    try:
        with FileLock(home.private / "writer.lock", timeout=0):
            return False
    except Timeout:
        return True


def _may_be_starting(run: dg.RunRecord) -> bool:
    return run.dagster_run.status == dg.DagsterRunStatus.QUEUED or _seconds_since(run) < SECONDS_TO_START_A_RUN


def _seconds_since(run: dg.RunRecord) -> float:
    return time.time() - run.update_timestamp.timestamp()


def definitions(home: Home, project: Project) -> dg.Definitions:
    return dg.Definitions(
        assets=[raw_reports, snapshot_assets(project), report_keys],
        jobs=[capture_reports],
        sensors=[report_sensor(home)],
    )
