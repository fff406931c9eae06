"""The assets that a load covers: dbt's models, from the manifest, and the steps before and after them."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from waybill.transform.candidate import CANDIDATE
from waybill.transform.project import Project

FACT, VERSION, STATEMENT, REPORT_KEYS = "fct_shipments", "published_version", "statement", "report_keys"

RAW = {"events": "raw_events", "carriers": "raw_carriers", "costs": "raw_costs", "reports": "raw_reports"}
_CONTENTS = {
    "events": "Carriers' status files",
    "carriers": "Carrier master data",
    "costs": "Invoices and finance's cost feed",
    "reports": "Undated reports",
}


class _Translator(DagsterDbtTranslator):
    """An asset's key is its model's name."""

    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        if dbt_resource_props["resource_type"] == "source":
            return super().get_asset_key(dbt_resource_props)
        return dg.AssetKey(dbt_resource_props["name"])


def asset_specs(project: Project, days: dg.DailyPartitionsDefinition) -> list[dg.AssetSpec]:
    models = _model_specs(project)
    models[FACT] = models[FACT].replace_attributes(partitions_def=days, code_version=None)

    def last_of(stage: str) -> list[str]:
        names = [node.name for node in project.stage(stage) if not node.is_check]
        return sorted(set(names) - project.ancestors(names))

    steps = [
        *(
            dg.AssetSpec(
                name,
                description=f"{_CONTENTS[feed]}, from inbox/{feed}/ or where waybill.toml says. Each delivery's bytes "
                "are kept, and none lands twice. To load new ones, launch the job `nightly_load`. To take one out, "
                "launch `withdraw`.",
                group_name="inbox",
            )
            for feed, name in RAW.items()
        ),
        dg.AssetSpec(
            VERSION,
            deps=sorted({FACT, *last_of(CANDIDATE.name)}),
            description="What readers see in published/current.duckdb. If this has failed or is stale, open its last "
            "run, which gives the cause and the job to launch: `resume`, `withdraw`, `accept` or `nightly_load`.",
            group_name="warehouse",
            freshness_policy=dg.FreshnessPolicy.time_window(timedelta(hours=26), warn_window=timedelta(hours=25)),
        ),
        dg.AssetSpec(
            STATEMENT,
            deps=last_of("finance"),
            description="The summary of the last month that has ended. To close it, launch the jobs `resolve`, "
            "`signoff` and `close`. `waybill statement MONTH --out DIR` writes its page and workbook.",
            group_name="finance",
        ),
        dg.AssetSpec(
            REPORT_KEYS,
            deps=last_of("reports"),
            description="The key columns of each report version, at published/reports/NAME/VERSION.csv. Overwrite a "
            "report, and the sensor `report_changed` materializes this, once for each version.",
            group_name="reports",
        ),
    ]
    return [*models.values(), *(spec.replace_attributes(skippable=True, kinds={"python"}) for spec in steps)]


def _model_specs(project: Project) -> dict[str, dg.AssetSpec]:
    translator, manifest = _Translator(), project.manifest
    # Nearly every model reads the bookkeeping sources, which would bury the graph.
    hidden = {
        translator.get_asset_key(source)
        for source in manifest["sources"].values()
        if "dagster" not in source["config"]["meta"]
    }
    specs = {
        node.name: translator.get_asset_spec(manifest, node.unique_id, None)
        for node in project.nodes.values()
        if not node.is_check
    }
    return {
        name: spec.replace_attributes(deps=[dep for dep in spec.deps if dep.asset_key not in hidden])
        for name, spec in specs.items()
    }
