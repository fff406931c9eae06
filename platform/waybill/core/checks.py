"""What each of Waybill's checks declares in the yml beside its SQL. dbt reads the same file, and is not needed here."""

from functools import cache
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict

_PACKAGE = Path(__file__).resolve().parents[1]
DBT_PROJECT = _PACKAGE / "dbt_project" if (_PACKAGE / "dbt_project").is_dir() else _PACKAGE.parents[1] / "dbt_project"


class _Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Setting(_Declared):
    """A key of [checks.NAME]. It has its default's type, so a number with a fraction is written 26.0."""

    default: int | float | str | tuple[str, ...]
    choices: tuple[str, ...] = ()
    above: float | None = None
    min: int = 0
    max: int | None = None


class Action(_Declared):
    advice: str
    command: str
    """What follows `waybill`. It may name {check}, {file}, {delivery_ids}, {first_date} and {last_date}."""


class Declaration(_Declared):
    description: str
    asset: str | None = None
    """The asset that Dagster shows it on."""
    settings: dict[str, Setting] | None = None
    """Only a monitor has them. Each also takes `severity` and `threshold`, by default "warn" and 0."""
    same_finding: tuple[Literal["event_date", "carrier_id", "delivery_id", "detail", "against_version"], ...] = ()
    """Failures that agree in these are alerted once, though stragglers move their figures every night."""
    stands_for: Literal["event_date", "delivery_id"] | None = None
    """A failure then stands until that day or file is measured again or is accepted, whatever loads meanwhile."""
    actions: tuple[Action, ...] = ()
    runs_every_time: bool = False


@cache
def declarations() -> dict[str, Declaration]:
    """By the check's name. A user's own test has none."""
    found = {}
    for file in sorted((DBT_PROJECT / "tests").glob("*/*.yml")):
        for test in yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)).get("data_tests", ()):
            found[test["name"]] = Declaration(description=test["description"], **test["config"]["meta"])
    return found
