"""Calls dbt in this process. With the parsed project reused, that takes a third of the time of the `dbt` command."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.artifacts.resources.types import NodeType
from dbt.cli.main import dbtRunner, dbtRunnerResult
from dbt.contracts.graph.manifest import Manifest
from dbt.parser.manifest import extended_mashumaro_encoder, extended_mashumuro_decoder
from dbt_common.behavior_flags import BehaviorFlagRendered

from waybill.core.errors import WaybillError
from waybill.core.files import write_atomically
from waybill.core.home import Home
from waybill.transform.project import PROJECT_DIR, Project
from waybill.warehouse.engines.engine import Engine
from waybill.warehouse.engines.mirror import source_name

log = logging.getLogger(__name__)

# To label each of its flags, dbt reads the source of its whole call stack, eight times a command. Under Dagster
# that can take longer than a small build, and the label shows only in a deprecation notice.
BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")  # type: ignore[method-assign]


@dataclass(frozen=True)
class NodeResult:
    name: str
    status: str
    """dbt's: success, error or skipped for a model, and pass, warn, fail, error or skipped for a check."""
    seconds: float
    message: str


def parse(home: Home, folder: Path, engine: str) -> None:
    outcome = _invoke(home, ["parse", "--no-partial-parse", "--target", engine], {}, target=folder / "target")
    if not isinstance(outcome.result, Manifest):
        raise WaybillError(f"dbt could not parse the project in {PROJECT_DIR}: {outcome.exception}")
    manifest = outcome.result
    write_atomically(folder / "manifest.msgpack", manifest.to_msgpack(extended_mashumaro_encoder))
    without_macros = manifest.writable_manifest().to_dict(omit_none=False) | {"macros": {}}
    write_atomically(folder / "manifest.json", json.dumps(without_macros, default=str).encode())


def build(
    home: Home, project: Project, names: Sequence[str], run_state: str, engine: Engine | None = None
) -> list[NodeResult]:
    """Build just these nodes, in the order in which they ran. `run_state` is the JSON that `this_run()` gives."""
    manifest = Manifest.from_msgpack(
        (project.folder / "manifest.msgpack").read_bytes(), decoder=extended_mashumuro_decoder
    )
    if engine:
        _move_to_work_schema(manifest, engine)
    manifest.build_flat_graph()  # type: ignore[no-untyped-call]
    started: list[str] = []

    def show_progress(event: Any) -> None:
        if event.info.name == "NodeStart":
            started.append(name := event.data.node_info.node_name)
            verb = "Checking" if project.nodes[name].is_check else "Building"
            log.info("%s %s (%d of %d)", verb, name, len(started), len(names))

    selectors = [".".join(manifest.nodes[project.nodes[name].unique_id].fqn) for name in names]
    outcome = _invoke(
        home,
        [
            *("build", "--target", engine.dialect if engine else "duckdb"),
            *("--indirect-selection", "empty", "--select", *selectors),
        ],
        {"WAYBILL_RUN": run_state, **(_profile_variables(engine) if engine else {})},
        target=home.private / "dbt" / "target",
        manifest=manifest,
        on_event=show_progress,
    )
    if isinstance(outcome.exception, KeyboardInterrupt):
        raise outcome.exception
    if outcome.exception:
        raise WaybillError(f"dbt could not run: {outcome.exception}")
    results: Any = outcome.result
    return [NodeResult(each.node.name, str(each.status), each.execution_time, each.message or "") for each in results]


def _profile_variables(engine: Engine) -> dict[str, str]:
    return {"WAYBILL_DATABASE": engine.database, "WAYBILL_SCHEMA": engine.work_schema, **engine.dbt_environment()}


def _move_to_work_schema(manifest: Manifest, engine: Engine) -> None:
    """Done after parsing, so that one parsed project serves every schema."""
    for source in manifest.sources.values():
        source.identifier = source_name(source.schema, source.identifier)
    for node in manifest.nodes.values():
        if node.resource_type == NodeType.Test:
            node.alias = source_name("checks", node.name)
    for each in (*manifest.sources.values(), *manifest.nodes.values()):
        each.database, each.schema = engine.database, engine.work_schema


def _invoke(
    home: Home,
    arguments: list[str],
    variables: dict[str, str],
    target: Path,
    manifest: Manifest | None = None,
    on_event: Callable[[Any], None] | None = None,
) -> dbtRunnerResult:
    arguments += [
        *("--project-dir", str(PROJECT_DIR), "--profiles-dir", str(PROJECT_DIR)),
        *("--target-path", str(target), "--log-path", str(home.private / "dbt" / "logs")),
        *("--log-level", "none", "--log-level-file", "info"),
        *("--no-write-json", "--no-version-check", "--no-send-anonymous-usage-stats"),
    ]
    # dbt reads every flag from DBT_* too, and what a user has set for another project must not steer this one.
    ours = {"WAYBILL_WAREHOUSE": str(home.warehouse), **variables}
    theirs = {name: value for name, value in os.environ.items() if name.startswith("DBT_") or name in ours}
    for name in theirs:
        del os.environ[name]
    os.environ.update(ours)
    try:
        return dbtRunner(manifest, [on_event] if on_event else []).invoke(arguments)
    finally:
        # dbt would keep the file locked. Its own setting against that checkpoints the file after every node.
        if DuckDBConnectionManager._ENV:
            DuckDBConnectionManager._ENV.close()
            DuckDBConnectionManager._ENV = None
        for name in ours:
            del os.environ[name]
        os.environ.update(theirs)
