"""The dbt assets and checks that make the candidate."""

from collections.abc import Iterator
from datetime import date

import dagster as dg
from dagster_dbt import dbt_assets

from waybill.operations import pipeline
from waybill.orchestration.dbt import Result, Translator, asset_manifest, results, selected_nodes
from waybill.orchestration.jobs import PENDING_ONLY_TAG
from waybill.transform import candidate
from waybill.transform.project import Project
from waybill.warehouse.writer import Writer

FACT = "fct_shipments"
BACKFILL_TAG = "dagster/backfill"


def candidate_assets(project: Project, days: dg.DailyPartitionsDefinition) -> dg.AssetsDefinition:
    @dbt_assets(
        name="candidate",
        manifest=asset_manifest(project),
        select=f"tag:{candidate.CANDIDATE.name}",
        dagster_dbt_translator=Translator({FACT: days}),
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def assets(
        context: dg.AssetExecutionContext, writer: dg.ResourceParam[Writer]
    ) -> Iterator[Result | dg.AssetMaterialization]:
        selected = selected_nodes(context)
        own_keys = set(context.partition_keys) if FACT in selected and _has_partitions(context) else set()

        with pipeline.step(writer):
            pipeline.follow_settings(writer)
            if own_keys and PENDING_ONLY_TAG not in context.run.tags:
                # To materialize a day is to rebuild it from raw.
                pipeline.request_backfill(writer, date.fromisoformat(min(own_keys)), date.fromisoformat(max(own_keys)))
            asked = _nodes_to_build(context, writer, project, selected)
            build = pipeline.build_candidate(writer, asked)
            changed = candidate.changed_dates(writer) if FACT in build.seconds else {}

        for day, rows in changed.items():
            if day.isoformat() not in own_keys and days.has_partition_key(day.isoformat()):
                yield dg.AssetMaterialization(FACT, partition=day.isoformat(), metadata={"rows_changed": rows})
        yield from results(context, writer, project, asked, build)
        with pipeline.step(writer):
            build.raise_for_errors()

    return assets


def _has_partitions(context: dg.AssetExecutionContext) -> bool:
    return bool(context.has_partition_key or context.has_partition_key_range)


def _nodes_to_build(
    context: dg.AssetExecutionContext, writer: Writer, project: Project, selected: set[str]
) -> set[str]:
    stale = set(candidate.nodes_to_build(writer))
    if PENDING_ONLY_TAG in context.run.tags:
        return selected & stale
    if BACKFILL_TAG in context.run.tags:
        # Dagster may split a backfill into runs before, for and after the fact. Only the middle one knows the dates.
        return stale if FACT in selected else selected & stale
    return selected | (project.ancestors([FACT]) & stale if FACT in selected else set())
