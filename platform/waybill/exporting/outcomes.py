"""How each export last went. It is for people, and no export depends on it."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from waybill.core import clock
from waybill.core.files import write_atomically
from waybill.core.home import Home


class Outcome(BaseModel):
    version: int | None = None
    """What the target had when it was last found to be up to date."""
    exported_at: datetime | None = None
    """When it was last changed, by the real clock."""
    rows_sent: int = 0
    bytes_sent: int = 0
    problem: str | None = None
    failing_since: datetime | None = None

    def __str__(self) -> str:
        stands = f"version {self.version} at {self.exported_at:%Y-%m-%d %H:%M} UTC" if self.version else "nothing yet"
        return f"{stands}; the last attempt failed" if self.problem else stands


def working_path(home: Home, name: str, ending: str) -> Path:
    return home.private / "exports" / f"{name}.{ending}"


def last_outcome(home: Home, name: str) -> Outcome:
    try:
        return Outcome.model_validate_json(working_path(home, name, "json").read_bytes())
    except (OSError, ValidationError):
        return Outcome()


def record(home: Home, name: str, outcome: Outcome) -> None:
    write_atomically(working_path(home, name, "json"), outcome.model_dump_json().encode())


def failed(home: Home, name: str, problem: str) -> Outcome:
    last = last_outcome(home, name)
    return last.model_copy(update={"problem": problem, "failing_since": last.failing_since or clock.real_now()})
