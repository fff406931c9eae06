"""The load's steps, as Dagster's ops. Any selection of their assets does that part of the work."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from waybill.orchestration.checks import check_specs
from waybill.orchestration.graph import STATEMENT, STEPS, Graph, Step
from waybill.orchestration.models import VERSION
from waybill.orchestration.names import Names

_DOES: dict[Step, str] = {
    "landing": "Keeps each new file, but for the reports, and reads its rows.",
    "reports": "Lands the reports, snapshots those that changed and writes their downstream files.",
    "carriers": "Snapshots the carriers, and gives each of their versions its dates.",
    "facts": "Builds and checks the next version from all that is pending.",
    "publication": "Shows readers the next version, unless a check or a pause stops it.",
    "finance": "Reconciles the invoices, brings the other tables up to date and sends alerts.",
    "files": "Reports on the files. It fails if the load left one out.",
}
_OF_REPORTS = {"reports": dg.Field([str], is_required=False, description="The reports to land. By default, all.")}


def resource_key(names: Names) -> str:
    return names.step("writer")


def steps(graph: Graph) -> list[dg.AssetsDefinition]:
    return [_step(graph, step) for step in STEPS]


def _step(graph: Graph, step: Step) -> dg.AssetsDefinition:
    names, key = graph.names, resource_key(graph.names)
    shared: dict[str, Any] = {
        "name": names.step(step),
        "description": _DOES[step],
        "can_subset": True,
        "required_resource_keys": {key},
        # The writer's lock is held from the first to the last, so no asset of the user's comes between them.
        "op_tags": {"dagster/priority": str(1000 - STEPS.index(step))},
    }
    if step == "files":

        @dg.multi_asset_check(specs=check_specs(graph, step, [names.key(VERSION), names.key(STATEMENT)]), **shared)
        def judge(context: dg.AssetCheckExecutionContext) -> Iterator[Any]:
            yield from getattr(context.resources, key).step(context, step)

        return judge

    @dg.multi_asset(
        specs=[spec for name, spec in graph.specs.items() if graph.steps[name] == step],
        check_specs=check_specs(graph, step),
        config_schema=_OF_REPORTS if step == "reports" else None,
        backfill_policy=dg.BackfillPolicy.single_run(),
        **shared,
    )
    def work(context: dg.AssetExecutionContext) -> Iterator[Any]:
        config = context.op_execution_context.op_config or {}
        yield from getattr(context.resources, key).step(context, step, config.get("reports"))

    return work
