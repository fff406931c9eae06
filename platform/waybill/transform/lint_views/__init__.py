"""Finds the views and ephemeral models of a dbt project that can give each model that reads them different rows."""

from dataclasses import dataclass, field
from pathlib import Path

from waybill.transform.lint_views.manifest import Manifest, Model, read_manifest
from waybill.transform.lint_views.picks import UnparsedError, arbitrary_picks
from waybill.transform.lint_views.templates import PLACEHOLDERS, drafts

__all__ = ["Finding", "Lint", "lint_views"]

RUN_BY_EACH_READER = ("view", "ephemeral")


@dataclass(frozen=True)
class Finding:
    model: Model
    causes: list[str]


@dataclass
class Lint:
    """`checked` and `uncompiled` count models; `unparsed` has those that could not be checked in full, with why."""

    findings: list[Finding] = field(default_factory=list)
    unparsed: list[Finding] = field(default_factory=list)
    checked: int = 0
    uncompiled: int = 0


def lint_views(manifest_path: Path) -> Lint:
    """Check each view and ephemeral model that another model reads. Nothing of the project is run."""
    manifest = read_manifest(manifest_path)
    lint = Lint()
    for model in manifest.models:
        if model.materialized not in RUN_BY_EACH_READER or not model.readers:
            continue
        causes, errors = _check(model, manifest)
        if causes:
            lint.findings.append(Finding(model, causes))
        if errors:
            lint.unparsed.append(Finding(model, errors))
        else:
            lint.checked += 1
        lint.uncompiled += model.compiled_sql is None
    return lint


def _check(model: Model, manifest: Manifest) -> tuple[list[str], list[str]]:
    """The model's arbitrary picks, and the reasons why any of its SQL could not be parsed."""
    causes: set[str] = set()
    errors: set[str] = set()
    try:
        if model.compiled_sql is not None:
            return sorted(arbitrary_picks(model.compiled_sql, manifest.adapter)), []
        for draft in drafts(model, manifest.macros):
            try:
                causes |= _picks_in_draft(draft, manifest.adapter)
            except UnparsedError as error:
                errors.add(str(error))
    except UnparsedError as error:
        errors.add(str(error))
    return sorted(causes), sorted(errors)


def _picks_in_draft(draft: str, adapter: str) -> set[str]:
    """What Jinja would have put in the draft's gaps is unknown, so take the first filling that makes it SQL."""
    errors = []
    for fill in PLACEHOLDERS:
        try:
            return arbitrary_picks(fill(draft), adapter)
        except UnparsedError as error:
            errors.append(error)
    raise errors[0]
