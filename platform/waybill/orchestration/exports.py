"""Each export as an asset, with its last version and time, and a check that fails for as long as the export does.

Every run that writes ends by bringing the exports up to date, once it has released the writer's lock. So they are in no
job, where a failure would fail the load, and Dagster is told afterwards.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dagster as dg

from waybill.core import clock
from waybill.core.errors import UsageError
from waybill.core.home import Home
from waybill.core.settings.exports import ExportSettings
from waybill.exporting import Outcome, last_outcome
from waybill.operations import exports
from waybill.orchestration.graph import GROUP, STATEMENT
from waybill.orchestration.models import VERSION
from waybill.orchestration.names import Names

CHECK = "last_export_worked"


def assets(home: Home, names: Names) -> list[dg.AssetsDefinition]:
    return [_asset(home, names, name, section) for name, section in _configured(home).items()]


def news(
    instance: dg.DagsterInstance, home: Home, names: Names
) -> list[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """What has happened to the exports that Dagster has not been told."""
    events: list[dg.AssetMaterialization | dg.AssetCheckEvaluation] = []
    for name in _configured(home):
        key, outcome = _key(names, name), last_outcome(home, name)
        last = instance.get_latest_materialization_event(key)
        known = last and last.asset_materialization and last.asset_materialization.metadata.get("exported_at")
        if outcome.version and (known and known.value) != (shown := _metadata(outcome))["exported_at"]:
            events.append(dg.AssetMaterialization(key, metadata=shown))
        checked = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(key, CHECK))
        said = getattr(checked and checked.evaluation, "description", None)
        if (outcome.version or outcome.problem) and said != (verdict := _verdict(outcome))["description"]:
            events.append(dg.AssetCheckEvaluation(asset_key=key, check_name=CHECK, **verdict))
    return events


def report(instance: dg.DagsterInstance, home: Home, names: Names) -> None:
    for event in news(instance, home, names):
        instance.report_runless_asset_event(event)


def _asset(home: Home, names: Names, name: str, section: ExportSettings) -> dg.AssetsDefinition:
    key, target = _key(names, name), "a folder" if section.url else "PostgreSQL"

    @dg.asset(
        key=key,
        deps=[names.key(VERSION), names.key(STATEMENT)],
        group_name=names.of(GROUP),
        kinds={"parquet" if section.url else "postgres"},
        description=f"The published tables in {target}, as [exports.{name}] in waybill.toml says. Every run brings it "
        "up to date. To try again after a failure, materialize it.",
        check_specs=[dg.AssetCheckSpec(CHECK, asset=key)],
        output_required=False,
    )
    def export() -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        outcome = exports.update(home, home.settings(), [name], clock.real_now())[name]
        if outcome.version and not outcome.problem:
            yield dg.MaterializeResult(metadata=_metadata(outcome))
        yield dg.AssetCheckResult(check_name=CHECK, **_verdict(outcome))

    return export


def _configured(home: Home) -> dict[str, ExportSettings]:
    """A mistake in waybill.toml is the load's to report."""
    with suppress(UsageError):
        return home.settings().exports
    return {}


def _key(names: Names, name: str) -> dg.AssetKey:
    return names.key(f"export_{name.replace('-', '_')}")


def _metadata(outcome: Outcome) -> dict[str, Any]:
    return {"version": outcome.version, "exported_at": f"{outcome.exported_at} UTC"}


def _verdict(outcome: Outcome) -> dict[str, Any]:
    return {
        "passed": not outcome.problem,
        "severity": dg.AssetCheckSeverity.WARN,
        "description": f"It failed: {outcome.problem}" if outcome.problem else "It worked.",
    }
