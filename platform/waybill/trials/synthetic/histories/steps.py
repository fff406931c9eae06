"""The steps of a history, and the settings that it is played under. `now` is UTC, without a zone."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import tomlkit

from waybill.trials.synthetic.histories.files import File


@dataclass(frozen=True)
class Night:
    """The files are written to the inbox, over any of the same path, and the load runs."""

    now: datetime
    files: tuple[File, ...]


@dataclass(frozen=True)
class Rerun:
    now: datetime


@dataclass(frozen=True)
class Backfill:
    now: datetime
    first: date
    last: date


@dataclass(frozen=True)
class Withdraw:
    now: datetime
    path: str


@dataclass(frozen=True)
class Restore:
    now: datetime
    path: str


@dataclass(frozen=True)
class Pause:
    now: datetime


@dataclass(frozen=True)
class Resume:
    now: datetime


@dataclass(frozen=True)
class SignOff:
    now: datetime
    month: str


@dataclass(frozen=True)
class CloseMonth:
    """One person signs the month off, unless that has been done, and another closes it."""

    now: datetime
    month: str
    """Such as `2026-03`, or the name of a fiscal period."""


@dataclass(frozen=True)
class Claim:
    """Every carrier's disputes are claimed, and every third of them is then written off."""

    now: datetime


@dataclass(frozen=True)
class Answer:
    """Some of the open questions are answered, and the load runs. Which are open is known only when it is played."""

    now: datetime
    by_hand: bool
    """In waybill.toml, and not with the command."""
    seed: int
    """Picks the questions and their answers."""


@dataclass(frozen=True)
class Join:
    """An alias is written into waybill.toml, and the load runs."""

    now: datetime
    alias: str
    carrier_id: str


@dataclass(frozen=True)
class BackUp:
    now: datetime


@dataclass(frozen=True)
class CopyBack:
    """The latest backup is copied over the home, whose newer files stay where they are, and the load runs."""

    now: datetime


Step = (
    Night
    | Rerun
    | Backfill
    | Withdraw
    | Restore
    | Pause
    | Resume
    | SignOff
    | CloseMonth
    | Claim
    | Answer
    | Join
    | BackUp
    | CopyBack
)


@dataclass(frozen=True)
class History:
    steps: tuple[Step, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    """What waybill.toml says before the first step."""

    @property
    def settings_toml(self) -> str:
        return tomlkit.dumps(self.settings)
