"""The home's own dbt files, in project/, parsed as a project that has Waybill's as a package.

Waybill's own project is parsed apart from it, so that a mistake here can't stop what doesn't need it.
"""

import re
import shutil
from functools import cache
from pathlib import Path

from waybill.core.checks import DBT_PROJECT
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.transform.graph import OWN, PUBLISHED, Project
from waybill.transform.project import PARSED_FOLDERS, code_revision, parsed, revision_of

_FOLDERS = ("models", "tests", "macros", "seeds", "dbt_packages")
_KEPT = 10
"""Parsed revisions. A running Dagster may still use an earlier one."""
_SETTINGS = f"""\
name: {OWN}
config-version: 2
profile: waybill
flags: {{send_anonymous_usage_stats: false}}
# Waybill's own build enforces them, and here a home may describe one of those models its own way.
models: {{waybill: {{published: {{+contract: {{enforced: false}}}}}}}}
"""


def revision(home: Home) -> str | None:
    """None where project/ has no dbt file."""
    files = _files(home)
    return revision_of(home.project, files) if files else None


def load(home: Home, engine: str = "duckdb") -> Project | None:
    return load_with_waybill(home, engine) if revision(home) else None


def load_with_waybill(home: Home, engine: str = "duckdb") -> Project:
    folder = parsed(home, f"{code_revision()}+{revision(home)}", engine, lambda draft: _lay_out(home, draft / "root"))
    for earlier in sorted((home.dbt / "parsed").glob("*+*"), key=lambda each: each.stat().st_mtime)[:-_KEPT]:
        if earlier != folder:
            shutil.rmtree(earlier, ignore_errors=True)
    return _checked(folder, home.project)


def _files(home: Home) -> list[Path]:
    found = (file for folder in _FOLDERS for file in (home.project / folder).rglob("*"))
    return [
        file
        for file in found
        if file.suffix in (".sql", ".yml", ".yaml", ".md", ".csv", ".py")
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(home.project).parts)
    ]


def _lay_out(home: Home, root: Path) -> Path:
    """Copies, so that an edit during a run changes nothing in it."""
    packages = root / "dbt_packages"
    for folder in PARSED_FOLDERS:
        shutil.copytree(DBT_PROJECT / folder, packages / "waybill" / folder)
    shutil.copy(DBT_PROJECT / "dbt_project.yml", packages / "waybill")
    shutil.copytree(DBT_PROJECT / "snapshot_tools", packages / "snapshot_tools")
    (root / "dbt_project.yml").write_text(_SETTINGS)
    for file in _files(home):
        copy = root / file.relative_to(home.project)
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            copy.write_text(text := file.read_text(encoding="utf-8-sig"), encoding="utf-8")
        except UnicodeDecodeError:
            raise WaybillError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
        # dbt takes one description of a model. A home that gives a published table tests has its own.
        for name in (
            re.findall(r"^ {0,4}- +\{?name: *['\"]?(\w+)", text, re.M) if file.suffix in (".yml", ".yaml") else ()
        ):
            for ours in (packages / "waybill" / "models" / PUBLISHED).rglob(f"{name}.yml"):
                ours.unlink()
    return root


@cache
def _checked(folder: Path, source: Path) -> Project:
    project = Project(folder, folder / "root")
    entries = project.manifest["nodes"]
    ours = {entry["name"]: entry for entry in entries.values() if entry["package_name"] == "waybill"}
    taken = set(ours)
    for entry in (entry for entry in entries.values() if entry["package_name"] != "waybill"):
        file, names = source / entry["original_file_path"], {entry["name"].lower(), entry["alias"].lower()}
        if clash := names & taken:
            raise WaybillError(f"{file} has the name {min(clash)}, which another model or check has. Rename it.")
        taken |= names
        for parent in (entries.get(key) for key in entry["depends_on"].get("nodes", ())):
            if parent and parent["package_name"] == "waybill" and PUBLISHED not in parent["tags"]:
                raise WaybillError(f"{file} reads {parent['name']}, which is internal. Read a published table.")
    return project
