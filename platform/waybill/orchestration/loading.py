"""The load as one multi-asset: any selection of its assets runs that part of `pipeline.load`."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import date

import dagster as dg
from pydantic import Field

from waybill.core.home import Home
from waybill.operations import pipeline
from waybill.orchestration import jobs, outcomes
from waybill.orchestration.checks import check_specs
from waybill.orchestration.events import BACKFILL_TAG, Event, Report
from waybill.orchestration.graph import FACT, RAW, REPORT_KEYS, VERSION, asset_specs
from waybill.orchestration.partitions import event_dates
from waybill.transform.project import Project
from waybill.warehouse.writer import Writer


class LoadConfig(dg.Config):
    """Nothing here needs setting. A load covers every date, whichever partition is picked."""

    reports: list[str] | None = Field(default=None, description="The reports to land. By default, all.")


def definitions(home: Home, project: Project, held: Writer | None = None) -> dg.Definitions:
    """A command passes the writer that it holds. Any other run waits for its turn."""

    @dg.multi_asset(
        specs=[
            spec.merge_attributes(tags={jobs.LOAD_TAG: ""})
            for spec in asset_specs(project, event_dates(home.settings()))
        ],
        check_specs=check_specs(project),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
        description="Lands, builds, checks and publishes.",
    )
    def load(context: dg.AssetExecutionContext, config: LoadConfig) -> Iterator[Event]:
        selection = _selection(context, config)
        session = pipeline.session(home, _command(context, selection), on_wait=context.log.warning)
        with outcomes.explaining(context), nullcontext(held) if held else session as writer:
            report = Report(context, writer, project)
            error = _run(context, writer, selection, report)
            events, ending = report.events(), outcomes.ending_of(writer)
        outcomes.tag(context, ending)
        yield from events
        outcomes.raise_unless_well(ending, error)

    return dg.Definitions(
        assets=[load],
        jobs=[jobs.nightly_load([]), jobs.rebuild, jobs.capture_reports],
        # Another process for each step would only import everything again.
        executor=dg.in_process_executor,
    )


def _selection(context: dg.AssetExecutionContext, config: LoadConfig) -> pipeline.Selection:
    names = {key.path[-1] for key in context.selected_asset_keys}
    # A day is materialized when readers can see it, so to ask for the fact is to ask for all that leads to a version.
    return pipeline.Selection(
        feeds=[feed for feed, name in RAW.items() if name in names],
        reports=config.reports,
        nodes=None if FACT in names else names | {key.name for key in context.selected_asset_check_keys},
        writes_report_keys=REPORT_KEYS in names,
        publishes=bool(names & {FACT, VERSION}),
    )


def _command(context: dg.AssetExecutionContext, selection: pipeline.Selection) -> str:
    """Whatever lands the events and publishes is recorded as the nightly load, so that it counts as one."""
    has_landed = "events" in selection.feeds
    if backfill := context.run.tags.get(BACKFILL_TAG):
        # Dagster splits a backfill of the whole graph into runs before, for and after the fact.
        runs = context.instance.get_runs(dg.RunsFilter(tags={BACKFILL_TAG: backfill}))
        has_landed |= any(dg.AssetKey(RAW["events"]) in (run.asset_selection or ()) for run in runs)
    return f"dagster {'nightly_load' if has_landed and selection.publishes else context.job_name} {context.run.run_id}"


def _run(
    context: dg.AssetExecutionContext, writer: Writer, selection: pipeline.Selection, report: Report
) -> BaseException | None:
    """Returns what ended the load early, since all that it did before must still be reported."""
    try:
        try:
            if (days := report.own_days) and jobs.PENDING_ONLY_TAG not in context.run.tags:
                with pipeline.step(writer):
                    pipeline.request_backfill(writer, date.fromisoformat(days[0]), date.fromisoformat(days[-1]))
            pipeline.load(writer, selection, report.progress)
        finally:
            pipeline.finish(writer, report.progress)
    except (Exception, KeyboardInterrupt) as error:
        return error
    return None
