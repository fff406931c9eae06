"""Shows a stage of the dbt project as assets and checks, and reports a build of it to Dagster."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DbtProject

from waybill.orchestration.metadata import check_metadata, model_metadata
from waybill.transform import checks
from waybill.transform.builds import Build
from waybill.transform.project import Project
from waybill.warehouse.writer import Writer

Result = dg.MaterializeResult[None] | dg.AssetCheckResult


class Translator(DagsterDbtTranslator):
    """An asset's key is its model's name. Only the given models are partitioned."""

    def __init__(self, partitions: Mapping[str, dg.PartitionsDefinition[Any]] | None = None) -> None:
        super().__init__()
        self._partitions = partitions or {}

    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        if dbt_resource_props["resource_type"] == "source":
            return super().get_asset_key(dbt_resource_props)
        return dg.AssetKey(dbt_resource_props["name"])

    def get_partitions_def(self, dbt_resource_props: Mapping[str, Any]) -> dg.PartitionsDefinition[Any] | None:
        return self._partitions.get(dbt_resource_props["name"])

    def get_asset_check_spec(
        self, asset_spec: dg.AssetSpec, manifest: Mapping[str, Any], unique_id: str, project: DbtProject | None
    ) -> dg.AssetCheckSpec | None:
        spec = super().get_asset_check_spec(asset_spec, manifest, unique_id, project)
        return spec and dg.AssetCheckSpec(
            spec.name,
            asset=spec.asset_key,
            description=manifest["nodes"][unique_id]["description"],
            blocking=spec.blocking,
            metadata=spec.metadata,
        )


def asset_manifest(project: Project) -> dict[str, Any]:
    """The manifest without the bookkeeping sources, which nearly every model reads and which would bury the graph."""
    manifest = project.manifest
    hidden = {key for key, source in manifest["sources"].items() if "dagster" not in source["config"]["meta"]}

    def shown(keys: list[str]) -> list[str]:
        return [key for key in keys if key not in hidden]

    return manifest | {
        "sources": {key: manifest["sources"][key] for key in shown(manifest["sources"])},
        "nodes": {
            key: node | {"depends_on": node["depends_on"] | {"nodes": shown(node["depends_on"]["nodes"])}}
            for key, node in manifest["nodes"].items()
        },
        "parent_map": {key: shown(manifest["parent_map"][key]) for key in shown(manifest["parent_map"])},
        "child_map": {key: manifest["child_map"][key] for key in shown(manifest["child_map"])},
    }


def selected_nodes(context: dg.AssetExecutionContext) -> set[str]:
    return {key.path[-1] for key in context.selected_asset_keys} | {
        key.name for key in context.selected_asset_check_keys
    }


def results(
    context: dg.AssetExecutionContext, writer: Writer, project: Project, asked: Collection[str], build: Build
) -> Iterator[Result]:
    """One for each selected node that was built now, or was not `asked` for because it is up to date."""
    selected, found = selected_nodes(context), checks.last_results(writer)
    done = [
        node
        for node in project.nodes.values()
        if node.name in selected and (node.name in build.seconds or node.name not in asked)
    ]
    for node in done:
        if not node.is_check:
            metadata = model_metadata(writer, node.name, build.seconds.get(node.name))
            yield dg.MaterializeResult(asset_key=node.name, metadata=metadata)
    keys = {key.name: key for key in context.selected_asset_check_keys}
    for node in done:
        if node.is_check:
            result = found.get(node.name)
            yield dg.AssetCheckResult(
                asset_key=keys[node.name].asset_key,
                check_name=node.name,
                passed=result is None or result.passed,
                severity=dg.AssetCheckSeverity.ERROR
                if checks.severity(writer.settings, node) != "warn"
                else dg.AssetCheckSeverity.WARN,
                description=str(result) if result else "Nothing has changed since the last version passed it.",
                metadata=check_metadata(result) if result else {},
            )
