"""Builds dbt nodes, and knows which are up to date, as `make` does.

The project has stages, named by each node's tag. A node is up to date when it was last built from its stage's present
inputs, after each of its parents, and they are up to date too. So no order of building can make old work look new.
A view has no rows to go stale, and is built again only when the code or the settings change.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from waybill.core.errors import WaybillError
from waybill.transform import checks, definitions, state
from waybill.transform.graph import PUBLISHED, Node, Project
from waybill.transform.project import load_project
from waybill.transform.state import fingerprint
from waybill.warehouse import built
from waybill.warehouse.workplace import CHANGE_SET, Workplace
from waybill.warehouse.workplaces import workplace_of
from waybill.warehouse.writer import Writer

__all__ = ["Build", "Pass", "Stage", "build", "fingerprint", "out_of_date"]

STAGES_AT_HOME = ("reports",)
"""A report's rows are text in one shape, which no engine is needed for."""

READ_BY_PYTHON = (
    CHANGE_SET,
    *("int_pending_spans", "int_reference_readings", "int_changes", "int_dim_carrier", "int_member_days", "int_doubts"),
    *("int_breaks", "int_disputes", "int_invoice_doubts", "int_reconciliation", "int_replacements"),
    *("int_foreign_accruals", "int_unbilled_parcels", "int_renamed_shipments"),
)
"""The models that are copied to the home when dbt has built them in another engine. All but the first are small."""

LASTING = "lasting"
"""What control.builds has as the stage of a node that outlasts its own stage's work."""

Pass = tuple[list[str], dict[str, Any]]
"""One call of dbt: the nodes, and what `this_run()` gives them beside the usual. `unfinished` there names the
nodes that a later call goes on with."""


@dataclass(frozen=True)
class Stage:
    name: str
    inputs: Callable[[Writer], str]
    """A fingerprint of everything outside dbt that the stage's nodes read."""

    def idle(self, writer: Writer) -> frozenset[str]:
        """The nodes that have no work in this home as it is. They are not built, and nothing reads them."""
        return frozenset()

    def lasting_inputs(self, writer: Writer, project: Project) -> dict[str, str]:
        """A narrower fingerprint, for each node that has one."""
        views = (node.name for node in project.nodes.values() if not node.has_rows)
        return dict.fromkeys(views, state.of_views(writer))

    def passes(self, writer: Writer, project: Project, names: list[str]) -> Iterator[Pass]:
        yield names, {}


@dataclass(frozen=True)
class Build:
    seconds: dict[str, float]
    """For each node that ran to its end, which a check that found faults did."""
    errors: dict[str, str]

    def raise_for_errors(self) -> None:
        if self.errors:
            raise WaybillError("\n".join(f"dbt could not build {name}: {why}" for name, why in self.errors.items()))


class _Builds:
    """What is known of a stage's last builds."""

    def __init__(self, writer: Writer, stage: Stage) -> None:
        self.workplace = Workplace(writer) if stage.name in STAGES_AT_HOME else workplace_of(writer)
        self.project = load_project(writer.home, self.workplace.dialect, stage.idle(writer))
        self.lasting = stage.lasting_inputs(writer, self.project)
        self.inputs = dict.fromkeys(self.project.nodes, stage.inputs(writer)) | self.lasting
        self._tables = self.workplace.tables()
        self.build_ids = {
            name: build_id
            for name, inputs, build_id in writer.warehouse.rows("select node, inputs, build_id from control.builds")
            if inputs and inputs == self.inputs.get(name) and self.is_there(self.project.nodes[name])
        }

    def entry(self, node: Node, build_id: int | None = None) -> built.Entry:
        """Without a `build_id` it is about to be built."""
        stage = LASTING if node.name in self.lasting else node.stage
        return built.Entry(node.name, stage, node.is_check, self.inputs[node.name] if build_id else None, build_id)

    def is_there(self, node: Node) -> bool:
        return node.is_check or node.name in self._tables

    def needs_making(self, node: Node) -> bool:
        """Whether it can't be read as it is."""
        if node.stage == PUBLISHED or node.materialized == "ephemeral":
            return False
        return not self.is_there(node) if node.has_rows else node.name not in self.build_ids

    def with_what_they_need(self, names: set[str]) -> set[str]:
        needed = {node.name for name in names for node in self.project.read_by(name) if self.needs_making(node)}
        return names if needed <= names else self.with_what_they_need(names | needed)


def out_of_date(writer: Writer, stage: Stage) -> list[str]:
    known = _Builds(writer, stage)
    stale: list[str] = []
    for node in known.project.stage(stage.name):
        parents = [each.name for each in known.project.read_by(node.name) if each.stage == stage.name and each.has_rows]
        if not node.has_rows:
            is_stale = known.needs_making(node)
        else:
            is_stale = node.name not in known.build_ids or any(
                parent in stale or known.build_ids[parent] > known.build_ids[node.name] for parent in parents
            )
        if is_stale:
            stale.append(node.name)
    return stale


def build(writer: Writer, stage: Stage, names: Collection[str]) -> Build:
    """Build these nodes, and any that they read and that are not there."""
    if not names:
        return Build({}, {})
    # dbt takes seconds to import, and a run that has nothing to build doesn't need it.
    from waybill.transform import dbt_runner

    definitions.refresh(writer)
    known, warehouse, run_state = _Builds(writer, stage), writer.warehouse, state.of_run(writer)
    project, workplace = known.project, known.workplace
    wanted = known.with_what_they_need(set(names) & project.nodes.keys())
    nodes = [node for node in project.nodes.values() if node.name in wanted]
    selected = [node.name for node in nodes if node.has_rows or known.needs_making(node)]
    with warehouse.transaction():
        warehouse.execute("delete from control.run")
        warehouse.execute("insert into control.run values (?)", json.dumps(run_state, default=str))
        built.note(warehouse, [known.entry(project.nodes[name]) for name in selected])

    seconds: dict[str, float] = defaultdict(float)
    for part, more in stage.passes(writer, project, selected) if selected else ():
        workplace.send(inputs_of(project, part))
        results = dbt_runner.build(writer.home, project, part, run_state | more, workplace.engine)
        errors = {result.name: result.message for result in results if result.status == "error"}
        finished = [result for result in results if result.status not in ("error", "skipped")]
        for result in finished:
            seconds[result.name] += result.seconds
        done = [project.nodes[result.name] for result in finished if result.name not in more.get("unfinished", ())]
        _record(writer, known, done)
        if errors:
            return Build({name: seconds[name] for name in seconds if name not in more.get("unfinished", ())}, errors)
    return Build({node.name: seconds[node.name] for node in nodes if node.name in seconds or not node.has_rows}, {})


def inputs_of(project: Project, names: Collection[str]) -> set[tuple[str, str]]:
    """What must be in the workplace before these nodes are built: their sources, and the published views."""
    views = {("main", node.name) for name in names for node in project.read_by(name) if node.stage == PUBLISHED}
    return project.sources(names) | views


def _record(writer: Writer, known: _Builds, nodes: list[Node]) -> None:
    names = {node.name for node in nodes}
    models = [name for name in READ_BY_PYTHON if name in known.project.nodes]
    views = [name for name in models if not known.project.nodes[name].has_rows]
    names |= {name for name in views if names & {each.name for each in known.project.read_by(name)}}
    known.workplace.bring_back(
        [name for name in models if name in names], [node.name for node in nodes if node.is_check]
    )
    with writer.warehouse.transaction():
        numbered = list(enumerate(nodes, built.next_id(writer.warehouse)))
        built.note(writer.warehouse, [known.entry(node, build_id) for build_id, node in numbered])
        for build_id, node in numbered:
            if node.is_check:
                checks.record(writer, node, build_id)
