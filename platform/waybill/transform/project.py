"""The dbt project: where it is, its parsed form, and its graph. It is parsed once for each revision of the code."""

import hashlib
import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from graphlib import TopologicalSorter
from importlib import metadata
from pathlib import Path
from typing import Any

from waybill.core.home import Home

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[1]
PROJECT_DIR = _PACKAGE / "dbt_project" if (_PACKAGE / "dbt_project").is_dir() else _PACKAGE.parents[1] / "dbt_project"
_PARSED_FOLDERS = ("models", "snapshots", "tests", "macros", "snapshot_tools/macros")


@cache
def code_revision() -> str:
    """A hash of the dbt project, which names the rules that made a version."""
    files = [*PROJECT_DIR.glob("[!.]*.yml")]
    for folder in _PARSED_FOLDERS:
        files += (file for file in (PROJECT_DIR / folder).rglob("*") if file.suffix in (".sql", ".yml"))
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(f"{file.relative_to(PROJECT_DIR).as_posix()}\0".encode() + file.read_bytes() + b"\0")
    return digest.hexdigest()[:12]


@dataclass(frozen=True)
class Node:
    """A model, snapshot or check."""

    name: str
    unique_id: str
    stage: str
    is_check: bool
    is_blocking: bool
    runs_every_time: bool
    """A check whose answer depends on the clock, so that it is run even when nothing has changed."""
    parents: frozenset[str]


@dataclass(frozen=True)
class Project:
    folder: Path
    """Holds the parsed project."""

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """dbt's manifest.json, without the macros."""
        manifest: dict[str, Any] = json.loads((self.folder / "manifest.json").read_bytes())
        return manifest

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """By name, each after its parents."""
        entries = self.manifest["nodes"]
        nodes = {
            entry["name"]: Node(
                name=entry["name"],
                unique_id=unique_id,
                stage=next(iter(entry["tags"]), "candidate"),
                is_check=entry["resource_type"] == "test",
                is_blocking=entry["resource_type"] == "test" and entry["config"]["severity"].lower() == "error",
                runs_every_time=bool(entry["config"]["meta"].get("runs_every_time")),
                parents=frozenset(entries[key]["name"] for key in entry["depends_on"]["nodes"] if key in entries),
            )
            for unique_id, entry in entries.items()
        }
        order = TopologicalSorter({name: sorted(nodes[name].parents) for name in sorted(nodes)}).static_order()
        return {name: nodes[name] for name in order}

    def stage(self, stage: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.stage == stage]

    def sources(self, names: Iterable[str]) -> set[tuple[str, str]]:
        """The schema and name of each table of Python's that these nodes read."""
        entries, sources = self.manifest["nodes"], self.manifest["sources"]
        keys = {key for name in names for key in entries[self.nodes[name].unique_id]["depends_on"]["nodes"]}
        return {(sources[key]["schema"], sources[key]["identifier"]) for key in keys if key in sources}

    def ancestors(self, names: Iterable[str]) -> set[str]:
        parents = {parent for name in names for parent in self.nodes[name].parents}
        return parents | self.ancestors(parents) if parents else set()


def load_project(home: Home, engine: str = "duckdb") -> Project:
    """WAYBILL_DBT_CACHE names a folder in which several homes share the parsed project.

    The graph is the same for every engine, and only the macros differ.
    """
    parent = Path(os.environ.get("WAYBILL_DBT_CACHE") or home.private / "dbt" / "parsed")
    folder = parent / f"{code_revision()}-{_versions(engine)}"
    if not folder.is_dir():
        _parse(home, folder, engine)
    return _project(folder)


@cache
def _versions(engine: str) -> str:
    return f"{metadata.version('dbt-core')}-{engine}-{metadata.version(f'dbt-{engine}')}"


@cache
def _project(folder: Path) -> Project:
    return Project(folder)


def _parse(home: Home, folder: Path, engine: str) -> None:
    # dbt takes seconds to import, and a parsed project doesn't need it.
    from waybill.transform import dbt_runner

    log.info("Parsing the dbt project")
    draft = folder.with_name(f".{uuid.uuid4().hex}")
    try:
        dbt_runner.parse(home, draft, engine)
        draft.rename(folder)
    except OSError:
        # Another process may have parsed it at the same time.
        if not folder.is_dir():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
