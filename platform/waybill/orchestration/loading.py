"""The load as one multi-asset: any selection of its assets runs that part of `pipeline.load`."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date

import dagster as dg
from pydantic import Field

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.operations import pipeline
from waybill.orchestration import jobs, outcomes
from waybill.orchestration.checks import check_specs
from waybill.orchestration.events import BACKFILL_TAG, Event, Report
from waybill.orchestration.graph import FACT, RAW, REPORT_KEYS, VERSION, asset_specs
from waybill.orchestration.logs import relaying
from waybill.orchestration.models import Models
from waybill.orchestration.partitions import event_dates
from waybill.transform.project import OWN
from waybill.warehouse.writer import Writer


class LoadConfig(dg.Config):
    """Nothing here needs setting. A load covers every date, whichever partition is picked."""

    reports: list[str] | None = Field(default=None, description="The reports to land. By default, all.")


@dataclass(frozen=True)
class Load:
    home: Home
    models: Models
    held: Writer | None
    mistake: WaybillError | None = None
    """In the user's project. A load then does all but publish."""
    then: Callable[[dg.AssetExecutionContext], None] | None = None
    """Follows a load that went well."""

    def assets(self) -> dg.AssetsDefinition:
        specs = asset_specs(self.models, event_dates(self.home.settings()))

        @dg.multi_asset(
            specs=[spec.merge_attributes(tags={jobs.LOAD_TAG: ""}) for spec in specs],
            check_specs=check_specs(self.models),
            can_subset=True,
            backfill_policy=dg.BackfillPolicy.single_run(),
            description="Lands, builds, checks and publishes.",
        )
        def load(context: dg.AssetExecutionContext, config: LoadConfig) -> Iterator[Event]:
            selection = _selection(context, config, self.models)
            session = pipeline.session(self.home, _command(context, selection))
            with (
                relaying(context.log),
                outcomes.explaining(context),
                nullcontext(self.held) if self.held else session as writer,
            ):
                report = Report(context, writer, self.models)
                error = self._run(report, selection)
                events, ending = report.events(), outcomes.ending_of(writer)
            outcomes.tag(context, ending)
            yield from events
            outcomes.raise_unless_well(ending, error)
            if self.then:
                self.then(context)

        return load

    def _run(self, report: Report, selection: pipeline.Selection) -> BaseException | None:
        """Returns what ended the load early, since all that it did before must still be reported."""
        writer, days = report.writer, [date.fromisoformat(day) for day in report.own_days]
        try:
            try:
                with pipeline.step(writer):
                    if days and jobs.PENDING_ONLY_TAG not in report.context.run.tags:
                        pipeline.request_backfill(writer, days[0], days[-1])
                    if self.mistake and selection.publishes:
                        pipeline.load(writer, replace(selection, publishes=False), report.progress)
                        raise self.mistake
                    pipeline.load(writer, selection, report.progress)
            finally:
                pipeline.finish(writer, report.progress)
        except (Exception, KeyboardInterrupt) as error:
            return error
        return None


def _selection(context: dg.AssetExecutionContext, config: LoadConfig, models: Models) -> pipeline.Selection:
    names = {key.path[-1] for key in context.selected_asset_keys}
    nodes = names | {key.name for key in context.selected_asset_check_keys}
    # A day, or a model of the user's, is there when readers can see it: to ask for one is to ask for all that leads to
    # a version. A backfill leaves that to its run for the days.
    has_own = any(node.stage == OWN and name in nodes for name, node in models.nodes.items())
    is_whole = FACT in names or (has_own and BACKFILL_TAG not in context.run.tags)
    return pipeline.Selection(
        feeds=[feed for feed, name in RAW.items() if name in names],
        reports=config.reports,
        nodes=None if is_whole else nodes,
        writes_report_keys=REPORT_KEYS in names,
        publishes=is_whole or VERSION in names,
    )


def _command(context: dg.AssetExecutionContext, selection: pipeline.Selection) -> str:
    """Whatever lands the events and publishes is recorded as the nightly load, so that it counts as one."""
    has_landed = "events" in selection.feeds
    if backfill := context.run.tags.get(BACKFILL_TAG):
        # Dagster splits a backfill of the whole graph into runs before, for and after the fact.
        runs = context.instance.get_runs(dg.RunsFilter(tags={BACKFILL_TAG: backfill}))
        has_landed |= any(dg.AssetKey(RAW["events"]) in (run.asset_selection or ()) for run in runs)
    return f"dagster {'nightly_load' if has_landed and selection.publishes else context.job_name} {context.run.run_id}"
