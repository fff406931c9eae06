"""What `verify` found, and the remedies that several of its checks share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date

from waybill.core.wording import command

RESTORE_FILE = "Restore it from a backup of the home."
RECOVER = "Run `waybill recover`."
RESTORE_HOME = "Run `waybill pause --reason verify`, then restore the home from a backup that verifies."


@dataclass(frozen=True)
class Fault:
    problem: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


@dataclass
class Findings:
    passed: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reader should know, though it is no fault."""

    def record(self, claim: str, faults: Iterable[Fault]) -> bool:
        """The claim stands if there is no fault."""
        found = list(faults)
        self.faults += found
        if not found:
            self.passed.append(claim)
        return not found

    def skip(self, what: str, why: str) -> None:
        self.notes.append(f"Not checked: {what}, because {why}. Verify again once that is mended.")


def backfill(days: Collection[date]) -> str:
    return f"Run `{command('backfill', *sorted({min(days), max(days)}))}`."
