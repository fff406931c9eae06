"""dbt's nodes, Waybill's and the home's own, and their specs from dagster-dbt. No model is known here by its name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from waybill.transform.candidate import CANDIDATE
from waybill.transform.project import OWN, PUBLISHED, Node, Project

_ADVICE = {
    PUBLISHED: 'Read it with `waybill sql "from {name}"`. If it is behind, see `published_version`.',
    OWN: "Edit it in project/{file}. It is built, tested and published by the next load, or when you materialize it.",
}
_WORKING = "This is a load's own working table. If it has failed, mend what its run names and launch `nightly_load`."


class _Translator(DagsterDbtTranslator):
    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        if dbt_resource_props["resource_type"] == "source":
            return super().get_asset_key(dbt_resource_props)
        return dg.AssetKey(dbt_resource_props["name"])

    def get_description(self, dbt_resource_props: Mapping[str, Any]) -> str:
        entry = dbt_resource_props
        stage = next(iter(entry["tags"]), "") if entry["package_name"] == "waybill" else OWN
        advice = _ADVICE.get(stage, _WORKING).format(name=entry["name"], file=entry["original_file_path"])
        return super().get_description({**entry, "description": f"{entry['description'].strip()}\n\n{advice}".strip()})


@dataclass(frozen=True)
class Models:
    waybill: Project
    own: Project | None = None
    """It has Waybill's nodes too, but perhaps not their descriptions."""

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Each after its parents."""
        return self.waybill.nodes | {node.name: node for node in (self.own.stage(OWN) if self.own else ())}

    @cached_property
    def assets(self) -> dict[str, Node]:
        return {name: node for name, node in self.nodes.items() if node.materialized not in ("test", "ephemeral")}

    @property
    def checks(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.is_check]

    def stage(self, stage: str) -> list[str]:
        return [name for name, node in self.assets.items() if node.stage == stage]

    def entry(self, node: Node) -> dict[str, Any]:
        entry: dict[str, Any] = self._manifest(node)["nodes"][node.unique_id]
        return entry

    def last_of(self, names: Collection[str]) -> list[str]:
        """Those of Waybill's that none of the others comes from."""
        return sorted(set(names) - self.waybill.ancestors(names))

    def waits_for_the_gate(self, name: str) -> bool:
        """Whether readers see its new rows only when a load gets through. The other views are always up to date."""
        stage = self.nodes[name].stage
        return stage == OWN or (
            stage == PUBLISHED and not self.waybill.ancestors([name]).isdisjoint(self.stage(CANDIDATE.name))
        )

    def specs(self) -> dict[str, dg.AssetSpec]:
        translator, specs = _Translator(), {}
        # Nearly every model reads the bookkeeping sources, which would bury the graph.
        hidden = {
            translator.get_asset_key(source)
            for source in (self.own or self.waybill).manifest["sources"].values()
            if "dagster" not in source["config"]["meta"]
        }
        for name, node in self.assets.items():
            spec = translator.get_asset_spec(self._manifest(node), node.unique_id, None)
            specs[name] = spec.replace_attributes(deps=[dep for dep in spec.deps if dep.asset_key not in hidden])
        return specs

    def _manifest(self, node: Node) -> dict[str, Any]:
        return (self.own if self.own and node.stage == OWN else self.waybill).manifest
