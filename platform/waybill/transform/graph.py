"""A parsed dbt project: its nodes, and what each reads."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from waybill.core.checks import DBT_PROJECT

PUBLISHED, OWN = "published", "project"
"""The stages of the views that readers see, and of the home's own models and tests."""


@dataclass(frozen=True)
class Node:
    """A model, snapshot or check."""

    name: str
    unique_id: str
    stage: str
    materialized: str
    is_blocking: bool
    runs_every_time: bool
    """A check whose answer depends on the clock, so that it is run even when nothing has changed."""
    parents: frozenset[str]
    sources: frozenset[tuple[str, str]]
    """The schema and name of each table of Python's that it reads."""

    @property
    def is_check(self) -> bool:
        return self.materialized == "test"

    @property
    def has_rows(self) -> bool:
        """A view has none of its own, so it never lags behind its parents."""
        return self.materialized not in ("view", "ephemeral")


@dataclass(frozen=True)
class Project:
    folder: Path
    """Holds the parsed project."""
    root: Path = DBT_PROJECT
    left_out: frozenset[str] = frozenset()
    """The nodes that a home has no work for."""

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """dbt's manifest.json, with a hash of each node's code and macros in place of the macros."""
        if self.left_out:
            return project_in(self.folder, frozenset()).manifest
        manifest: dict[str, Any] = json.loads((self.folder / "manifest.json").read_bytes())
        return manifest

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """By name, each after its parents."""
        entries, sources = self.manifest["nodes"], self.manifest["sources"]
        nodes = {}
        for unique_id, entry in entries.items():
            config, inputs = entry["config"], entry["depends_on"].get("nodes", ())
            nodes[entry["name"]] = Node(
                name=entry["name"],
                unique_id=unique_id,
                stage=next(iter(entry["tags"]), "candidate") if entry["package_name"] == "waybill" else OWN,
                materialized=config["materialized"],
                is_blocking=entry["resource_type"] == "test" and config["severity"].lower() == "error",
                runs_every_time=bool(config["meta"].get("runs_every_time")),
                parents=frozenset(entries[key]["name"] for key in inputs if key in entries),
                sources=frozenset(
                    (sources[key]["schema"], sources[key]["identifier"]) for key in inputs if key in sources
                ),
            )
        order = TopologicalSorter({name: sorted(nodes[name].parents) for name in sorted(nodes)}).static_order()
        kept = (nodes[name] for name in order if name not in self.left_out)
        return {node.name: replace(node, parents=node.parents - self.left_out) for node in kept}

    def stage(self, stage: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.stage == stage]

    def ancestors(self, names: Iterable[str]) -> set[str]:
        parents = {parent for name in names for parent in self.nodes[name].parents}
        return parents | self.ancestors(parents) if parents else set()

    def read_by(self, name: str) -> list[Node]:
        """The nodes that a node's query reads: its parents, and whatever the views among them read.

        A published view reads only sources and its like. Its other parents are for the graph: their rows reach it by
        being published.
        """
        node = self.nodes[name]
        parents = [self.nodes[parent] for parent in node.parents]
        parents = [parent for parent in parents if node.stage != PUBLISHED or parent.stage == PUBLISHED]
        return parents + [each for parent in parents if not parent.has_rows for each in self.read_by(parent.name)]

    def sources(self, names: Iterable[str]) -> set[tuple[str, str]]:
        """Those that these nodes read, directly or through views."""
        return {
            source
            for name in names
            for node in (self.nodes[name], *(each for each in self.read_by(name) if not each.has_rows))
            for source in node.sources
        }

    def revision(self, names: Iterable[str]) -> list[str]:
        """Changes with the code of these nodes, of all that they come from, and of the macros that those call."""
        every = sorted({*names, *self.ancestors(names)})
        return [self.manifest["code_hashes"][self.nodes[name].unique_id] for name in every]


@cache
def project_in(folder: Path, left_out: frozenset[str]) -> Project:
    return Project(folder, left_out=left_out)
