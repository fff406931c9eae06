"""The assets that a load covers: dbt's models, from the manifest, and the steps before and after them."""

from datetime import timedelta

import dagster as dg

from waybill.orchestration.models import Models
from waybill.transform.candidate import CANDIDATE, RANGES
from waybill.transform.project import OWN, PUBLISHED, Node

FACT, VERSION, STATEMENT, REPORT_KEYS = "fct_shipments", "published_version", "statement", "report_keys"

RAW = {"events": "raw_events", "carriers": "raw_carriers", "costs": "raw_costs", "reports": "raw_reports"}
_REPORT_VERSIONS = ("published", "report_versions")
_CONTENTS = {
    "events": "Carriers' status files",
    "carriers": "Carrier master data",
    "costs": "Invoices and finance's cost feed",
    "reports": "Undated reports",
}


def asset_specs(models: Models, days: dg.DailyPartitionsDefinition) -> list[dg.AssetSpec]:
    specs = {}
    for name, spec in models.specs().items():
        node = models.nodes[name]
        group = spec.group_name or OWN if node.stage == OWN else _group(models, node)
        specs[name] = spec.replace_attributes(group_name=group, deps=[*spec.deps, *_written_after(models, node)])
    # A day doesn't go stale with the code: a changed rule restates it, and then it is materialized again.
    specs[FACT] = specs[FACT].replace_attributes(partitions_def=days, code_version=None)

    def last_in(*groups: str) -> list[str]:
        return models.last_of(
            [name for name in models.waybill.nodes if name in specs and specs[name].group_name in groups]
        )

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
            deps=last_in("warehouse", "workings/shipments", "workings/carriers"),
            description="What readers see in published/current.duckdb. If this has failed or is stale, open its last "
            "run, which gives the cause and the job to launch: `resume`, `withdraw`, `accept` or `nightly_load`.",
            group_name="warehouse",
            freshness_policy=dg.FreshnessPolicy.time_window(timedelta(hours=26), warn_window=timedelta(hours=25)),
        ),
        dg.AssetSpec(
            STATEMENT,
            deps=last_in("finance"),
            description="The summary of the last month that has ended. To close it, launch the jobs `resolve`, "
            "`signoff` and `close`. `waybill statement MONTH --out DIR` writes its page and workbook.",
            group_name="finance",
        ),
        dg.AssetSpec(
            REPORT_KEYS,
            deps=models.last_of(models.stage("reports")),
            description="The key columns of each report version, at published/reports/NAME/VERSION.csv. Overwrite a "
            "report, and the sensor `report_changed` materializes this, once for each version.",
            group_name="reports",
        ),
    ]
    return [*specs.values(), *(spec.replace_attributes(skippable=True, kinds={"python"}) for spec in steps)]


def _group(models: Models, node: Node) -> str:
    """What users ask for stands apart from the workings, which the graph shows folded."""
    if node.stage == CANDIDATE.name:
        return (
            "workings/carriers" if node.name in {RANGES, *models.waybill.ancestors([RANGES])} else "workings/shipments"
        )
    if node.stage == "finance":
        return "finance/workings"
    if node.stage != PUBLISHED:
        return node.stage
    if any(models.nodes[parent].stage == CANDIDATE.name for parent in node.parents):
        return "warehouse"
    if "finance" in models.entry(node)["fqn"]:
        return "finance"
    return "reports" if _REPORT_VERSIONS in node.sources else "records"


def _written_after(models: Models, node: Node) -> list[str]:
    """A published view reads tables that Python writes, so dbt doesn't know which step those come from."""
    if node.stage != PUBLISHED:
        return []
    if any(schema == "finance" for schema, _ in node.sources):
        return models.last_of(models.stage("finance"))
    if _REPORT_VERSIONS in node.sources:
        return models.last_of(models.stage("reports"))
    return [VERSION] if ("published", "versions") in node.sources and not node.parents else []
