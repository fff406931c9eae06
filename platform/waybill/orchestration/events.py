"""What a load did, as Dagster's events."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

import dagster as dg

from waybill.finance.statement.summary import month_in_hand, summarize
from waybill.operations import pipeline
from waybill.orchestration import checks, metadata, partitions
from waybill.orchestration.graph import FACT, RAW, REPORT_KEYS, STATEMENT, VERSION
from waybill.orchestration.metadata import Metadata
from waybill.orchestration.models import Models
from waybill.warehouse import Warehouse
from waybill.warehouse.reader import read_published
from waybill.warehouse.writer import Writer

BACKFILL_TAG = "dagster/backfill"

Event = dg.MaterializeResult[None] | dg.AssetMaterialization | dg.AssetCheckResult | dg.AssetCheckEvaluation


@dataclass
class Report:
    """Made before the load, and read after it."""

    context: dg.AssetExecutionContext
    writer: Writer
    models: Models
    progress: pipeline.Progress = field(default_factory=pipeline.Progress)

    def __post_init__(self) -> None:
        context = self.context
        self._specs = {key.path[-1]: spec for key, spec in context.assets_def.specs_by_key.items()}
        self._selected = {key.path[-1] for key in context.selected_asset_keys}
        has_days = FACT in self._selected and (context.has_partition_key or context.has_partition_key_range)
        self.own_days = sorted(context.partition_keys) if has_days else []
        # A run that was killed after it published has left versions that Dagster doesn't know.
        last = context.instance.get_latest_materialization_event(dg.AssetKey(VERSION))
        known = last and last.asset_materialization and last.asset_materialization.metadata.get("version")
        self._known_at = last.timestamp if last else 0
        self._known_version = self.writer.published_version
        if known and isinstance(known.value, int):
            self._known_version = min(known.value, self._known_version)

    def events(self) -> list[Event]:
        """Parents first, or Dagster would show their children as unsynced."""
        outcome, _ = pipeline.outcome_of(self.writer)
        is_visible = outcome in ("published", "unchanged")
        parents = {name: sorted(dep.asset_key.path[-1] for dep in spec.deps) for name, spec in self._specs.items()}
        events: list[Event] = []
        with read_published(self.writer.home) as reader:
            done = self._done(reader, outcome)
            for name in TopologicalSorter(parents).static_order():
                if name == FACT:
                    events += self._days(reader, done.get(FACT, {})) if is_visible else ()
                elif name == VERSION:
                    events += self._version(reader, outcome) if is_visible else ()
                elif name not in self._selected:
                    continue
                elif name == REPORT_KEYS:
                    events += self._report_keys()
                elif name == STATEMENT and outcome != "failed":
                    summary = summarize(reader, month_in_hand(reader, self.writer.today))
                    events.append(dg.MaterializeResult(asset_key=name, metadata=metadata.of_statement(summary)))
                elif name in done:
                    version = partitions.UNVERSIONED if name in parents[FACT] else None
                    events.append(dg.MaterializeResult(asset_key=name, metadata=done[name], data_version=version))
        return [*events, *self._checks(has_judged=outcome is not None)]

    def _done(self, reader: Warehouse, outcome: str | None) -> dict[str, Metadata]:
        """The feeds that landed, and the models that were built or found to be up to date."""
        progress, models = self.progress, self.models

        def is_done(name: str) -> bool:
            if models.waits_for_the_gate(name):
                return outcome in (None, "published", "unchanged")
            return name in progress.seconds or (outcome != "failed" and name not in progress.unbuilt)

        shown = metadata.of_models(self.writer.warehouse, reader, models, progress.seconds)
        landed = {RAW[feed]: metadata.of_landing(landing) for feed, landing in progress.landed.items()}
        return landed | {name: shown[name] for name in models.assets if is_done(name)}

    def _days(self, reader: Warehouse, shown: Metadata) -> Iterator[Event]:
        """The run's own days, those that have changed, and those that a held or failed run has left red."""
        context, key, spec = self.context, dg.AssetKey(FACT), self._specs[FACT]
        assert isinstance(spec.partitions_def, dg.TimeWindowPartitionsDefinition)
        first, last = partitions.bounds(spec.partitions_def)
        red = partitions.of_failed_runs(context.instance, since=self._known_at)
        figures = partitions.figures(reader, self._known_version, {*self.own_days, *red})
        columns = {name: value for name, value in shown.items() if name == "dagster/column_schema"}
        version = dg.DataVersion(str(self.writer.published_version))
        tags = partitions.provenance(version, (dep.asset_key for dep in spec.deps))
        for day in sorted(figures.keys() - set(self.own_days)):
            if first <= day <= last:
                yield dg.AssetMaterialization(key, partition=day, metadata=figures[day], tags=tags)
        for day in self.own_days:
            context.add_asset_metadata(figures[day], asset_key=key, partition_key=day)
        if self.own_days:
            context.add_asset_metadata(columns, asset_key=key, partition_key=self.own_days[-1])
            yield dg.MaterializeResult(asset_key=key, data_version=version)

    def _version(self, reader: Warehouse, outcome: str | None) -> Iterator[Event]:
        shown = metadata.of_version(reader) | {"outcome": outcome}
        version = dg.DataVersion(str(shown["version"]))
        if VERSION in self._selected:
            yield dg.MaterializeResult(asset_key=VERSION, metadata=shown, data_version=version)
        elif shown["version"] != self._known_version:
            yield dg.AssetMaterialization(VERSION, metadata=shown, tags={"dagster/data_version": version.value})

    def _report_keys(self) -> Iterator[Event]:
        if not self.progress.report_keys:
            return
        written: list[Metadata] = [
            {
                "report": version.report_name,
                "report_version": version.number,
                "dagster/row_count": version.row_count,
                "path": dg.MetadataValue.path(file),
            }
            for version, file in self.progress.report_keys.files
        ]
        if not written and BACKFILL_TAG in self.context.run.tags:
            # A backfill takes an asset that was not materialized to have failed.
            written.append({"up_to_date": True})
        # A step has one result for an asset, so the versions before its last are events of their own.
        yield from (dg.AssetMaterialization(REPORT_KEYS, metadata=shown) for shown in written[:-1])
        yield from (dg.MaterializeResult(asset_key=REPORT_KEYS, metadata=shown) for shown in written[-1:])

    def _checks(self, has_judged: bool) -> Iterator[Event]:
        """Those that were asked for, and any other that this run ran."""
        for key, result in checks.evaluations(self.writer, self.models).items():
            if key in self.context.selected_asset_check_keys:
                yield dg.AssetCheckResult(asset_key=key.asset_key, check_name=key.name, **result)
            elif key.name in self.progress.seconds or (has_judged and key.name == checks.FILES_LOADED):
                yield dg.AssetCheckEvaluation(asset_key=key.asset_key, check_name=key.name, **result)
