"""The steps of a history, and the settings that it is played under. `now` is UTC, without a zone."""

import json
from dataclasses import dataclass
from datetime import date, datetime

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
class CloseMonth:
    """One person signs the month off, and another closes it."""

    now: datetime
    month: str
    """Such as `2026-03`."""


Step = Night | Rerun | Backfill | Withdraw | Restore | Pause | Resume | CloseMonth


@dataclass(frozen=True)
class History:
    steps: tuple[Step, ...] = ()
    timezone: str = "UTC"
    billable_events: tuple[str, ...] = ()
    holdback_minutes: int = 60
    start_date: date = date(2020, 1, 1)
    resent_sources: tuple[str, ...] = ()
    """The sources that have `ignore_resent_rows`."""
    newest_first_sources: tuple[str, ...] = ()
    priorities: tuple[tuple[str, int], ...] = ()
    """Sources, each with its `priority`."""
    repeating_events: tuple[str, ...] = ()
    id_reuse_days: int | None = None
    declares_weight: bool = False
    """Whether `weight_kg` is a declared column of events."""

    @property
    def settings_toml(self) -> str:
        lines = [
            f"timezone = {json.dumps(self.timezone)}",
            f"start_date = {self.start_date}",
            f"billable_events = {json.dumps(self.billable_events)}",
            f"holdback_minutes = {self.holdback_minutes}",
            *([f"repeating_events = {json.dumps(self.repeating_events)}"] if self.repeating_events else []),
            *([f"id_reuse_days = {self.id_reuse_days}"] if self.id_reuse_days else []),
            *(["", "[columns.events]", 'weight_kg = "number"'] if self.declares_weight else []),
            "",
            "[reconciliation]",
            "tolerance = 1000000  # so wide that no restatement opens a break, which would stop a sign-off",
        ]
        keys = [
            *((source, "ignore_resent_rows = true") for source in self.resent_sources),
            *((source, "newest_first = true") for source in self.newest_first_sources),
            *((source, f"priority = {priority}") for source, priority in self.priorities),
        ]
        for name in sorted(dict(keys)):
            lines += ["", f"[sources.{json.dumps(name)}]", *(key for source, key in keys if source == name)]
        return "\n".join(lines) + "\n"
