"""Builds dbt nodes, and knows which are up to date, as `make` does.

The project has stages, named by each node's tag. A node is up to date when it was last built from its stage's present
inputs, after each of its parents, and they are up to date too. So no order of building can make old work look new.
"""

import hashlib
import json
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from waybill.core import clock
from waybill.core.errors import WaybillError
from waybill.transform import checks
from waybill.transform.project import Node, Project, code_revision, load_project
from waybill.warehouse.engines.mirror import Mirror, source_name
from waybill.warehouse.engines.placement import STAGES_AT_HOME, mirror_of, published_changes, published_fact
from waybill.warehouse.writer import Writer

READ_BY_PYTHON = (
    *("changes", "daily_revenue", "dim_carrier", "int_member_days"),
    *("billed_days", "breaks", "ledger_windows", "reconciliation"),
)
"""The models that are copied to the home when dbt has built them in another engine. Each is small."""

KEYS_PER_MB = 3000
"""How many keys with history one statement may join, for each MiB of DuckDB's memory. See macros/key_batches.sql."""


@dataclass(frozen=True)
class Stage:
    name: str
    inputs: Callable[[Writer], str]
    """A fingerprint of everything outside dbt that the stage's nodes read."""


@dataclass(frozen=True)
class Build:
    seconds: dict[str, float]
    """For each node that ran to its end, which a check that found faults did."""
    errors: dict[str, str]

    def raise_for_errors(self) -> None:
        if self.errors:
            raise WaybillError("\n".join(f"dbt could not build {name}: {why}" for name, why in self.errors.items()))


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps([code_revision(), *parts], default=str).encode()).hexdigest()


def out_of_date(writer: Writer, stage: Stage) -> list[str]:
    _mirror_for(writer, stage)
    build_ids = dict(
        writer.warehouse.rows(
            "select node, build_id from control.builds where stage = ? and inputs = ?", stage.name, stage.inputs(writer)
        )
    )
    project = load_project(writer.home)
    stale: list[str] = []
    for node in project.stage(stage.name):
        parents = [name for name in node.parents if project.nodes[name].stage == stage.name]
        if node.name not in build_ids or any(
            parent in stale or build_ids[parent] > build_ids[node.name] for parent in parents
        ):
            stale.append(node.name)
    return stale


def build(writer: Writer, stage: Stage, names: Collection[str]) -> Build:
    """Build these nodes, and any that they read and that were never built."""
    if not names:
        return Build({}, {})
    # dbt takes seconds to import, and a run that has nothing to build doesn't need it.
    from waybill.transform import dbt_runner

    warehouse, mirror = writer.warehouse, _mirror_for(writer, stage)
    project = load_project(writer.home, mirror.engine.dialect if mirror else "duckdb")
    missing = project.ancestors(names) - (mirror.tables() if mirror else warehouse.tables("analytics"))
    selected = [name for name in project.nodes if name in names or name in missing]
    inputs, run_state = stage.inputs(writer), json.dumps(_run_state(writer), default=str)
    with warehouse.transaction():
        warehouse.execute("delete from control.run")
        warehouse.execute("insert into control.run values (?)", run_state)
        warehouse.execute("delete from control.builds where list_contains(?, node)", selected)
        for node in (project.nodes[name] for name in selected):
            warehouse.execute(
                "insert into control.builds values (?, ?, ?, null, null)", node.name, node.stage, node.is_check
            )

    warehouse.execute(f"create or replace view published.shipment_changes as {published_changes(writer)}")
    warehouse.execute(f"create or replace view published.fct_shipments as {published_fact(writer, '0')}")
    if mirror:
        _send_sources(mirror, project, selected)
    results = dbt_runner.build(writer.home, project, selected, run_state, mirror.engine if mirror else None)
    finished = [result for result in results if result.status not in ("error", "skipped")]
    if mirror:
        _bring_back(mirror, [project.nodes[result.name] for result in finished])

    with warehouse.transaction():
        for node in (project.nodes[result.name] for result in finished):
            build_id = warehouse.value("select nextval('control.build_ids')")
            warehouse.execute(
                "update control.builds set inputs = ?, build_id = ? where node = ?", inputs, build_id, node.name
            )
            if node.is_check:
                checks.record(writer, node, build_id)
    return Build(
        seconds={result.name: result.seconds for result in finished},
        errors={result.name: result.message for result in results if result.status == "error"},
    )


def _mirror_for(writer: Writer, stage: Stage) -> Mirror | None:
    """After a change of engine, this makes all that was built before it out of date."""
    return None if stage.name in STAGES_AT_HOME else mirror_of(writer)


def _send_sources(mirror: Mirror, project: Project, names: Collection[str]) -> None:
    """Those of the ancestors too, since a view reads its sources when it is read."""
    for schema, table in sorted(project.sources({*names, *project.ancestors(names)}) - {("control", "run")}):
        mirror.send_source(schema, table)


def _bring_back(mirror: Mirror, nodes: list[Node]) -> None:
    mirror.look_again()
    for node in nodes:
        if node.is_check:
            mirror.bring_back(source_name("checks", node.name), "analytics_checks", node.name)
        elif node.name in READ_BY_PYTHON:
            mirror.bring_back(node.name, "analytics", node.name)


def _run_state(writer: Writer) -> dict[str, object]:
    """What `this_run()` gives the SQL. No secret goes in here."""
    settings = writer.settings
    last_published_at = writer.warehouse.value("select max(published_at) from published.versions")
    rules_then = writer.warehouse.rows("select timezone, billable_events from published.basis")
    return {
        "run_id": writer.run_id,
        "now": writer.now,
        "today": writer.today,
        "published_version": writer.published_version,
        "last_published_on": last_published_at and clock.business_date(last_published_at, settings.timezone),
        "keys_per_batch": math.ceil(settings.warehouse.memory_limit_mb * KEYS_PER_MB),
        "restate_all": any(rules != (settings.timezone, sorted(settings.billable_events)) for rules in rules_then),
        **settings.model_dump(mode="json", exclude={"after_publish", "alerts", "reports", "sources", "warehouse"}),
    }
