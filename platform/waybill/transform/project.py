"""A dbt project's parsed form, and its graph. It is parsed once for each revision of the code."""

import hashlib
import json
import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from graphlib import TopologicalSorter
from importlib import metadata
from pathlib import Path
from typing import Any

from waybill.core import seals
from waybill.core.checks import DBT_PROJECT
from waybill.core.home import Home

log = logging.getLogger(__name__)

PUBLISHED, OWN = "published", "project"
"""The stages of the views that readers see, and of the home's own models and tests."""

PARSED_FOLDERS = ("models", "snapshots", "tests", "macros", "snapshot_tools/macros")


def revision_of(root: Path, files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(os.fsencode(file.relative_to(root).as_posix()) + b"\0" + file.read_bytes() + b"\0")
    return digest.hexdigest()[:12]


@cache
def code_revision() -> str:
    """A hash of Waybill's dbt project, which names the code that made a version."""
    files = [*DBT_PROJECT.glob("[!.]*.yml")]
    for folder in PARSED_FOLDERS:
        files += (file for file in (DBT_PROJECT / folder).rglob("*") if file.suffix in (".sql", ".yml"))
    return revision_of(DBT_PROJECT, files)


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
            return _project(self.folder, frozenset()).manifest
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


def load_project(home: Home, engine: str = "duckdb", left_out: frozenset[str] = frozenset()) -> Project:
    """Waybill's own. WAYBILL_DBT_CACHE names a folder in which several homes share the parsed project.

    The graph is the same for every engine, and only the macros differ.
    """
    return _project(parsed(home, code_revision(), engine, lambda draft: DBT_PROJECT), left_out)


def parsed(home: Home, revision: str, engine: str, lay_out: Callable[[Path], Path]) -> Path:
    """The folder of a parsed project. `lay_out` gives its root, which it may make in the folder that it is given."""
    parent = Path(os.environ.get("WAYBILL_DBT_CACHE") or home.dbt / "parsed")
    folder = parent / f"{revision}.{_versions(engine)}"
    if folder.is_dir():
        if _is_intact(folder):
            return folder
        shutil.rmtree(folder, ignore_errors=True)
    # dbt takes seconds to import, and a parsed project doesn't need it.
    from waybill.transform import dbt_runner

    log.info("Preparing the rules, which is needed once after a change to them")
    draft = folder.with_name(f".{uuid.uuid4().hex}")
    try:
        dbt_runner.parse(home, Project(draft, lay_out(draft)), engine)
        for part in list(draft.iterdir()):
            seals.seal(part)
        draft.rename(folder)
    except OSError:
        # Another process may have parsed it at the same time.
        if not folder.is_dir():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def _is_intact(folder: Path) -> bool:
    parts = ["manifest.json", "manifest.msgpack", *(["root"] if "+" in folder.name.split(".")[0] else [])]
    return all(seals.is_intact(folder / part) for part in parts)


@cache
def _versions(engine: str) -> str:
    return f"{metadata.version('dbt-core')}-{engine}-{metadata.version(f'dbt-{engine}')}"


@cache
def _project(folder: Path, left_out: frozenset[str]) -> Project:
    return Project(folder, left_out=left_out)
