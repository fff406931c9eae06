"""Settle, from a whole file, which of two conventions a column follows: day or month first, decimal point or comma."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from waybill.landing.formats.wording import shown

FIRST, SECOND, NEITHER = 0, 1, 2


@dataclass
class Witness:
    """The rows that have values of one sort, and the earliest of them."""

    rows: int = 0
    line: int = 0
    text: str = ""

    def add(self, text: str, line: int, rows: int) -> None:
        if not self.rows or line < self.line:
            self.line, self.text = line, text
        self.rows += rows

    def at(self, unit: str) -> str:
        return f"{shown(self.text)} on {unit} {self.line}"


@dataclass
class Evidence:
    only: tuple[Witness, Witness] = field(default_factory=lambda: (Witness(), Witness()))
    """Values that can be read by just that convention."""
    open: Witness = field(default_factory=Witness)
    """Values that each convention reads differently."""
    leaning: Witness = field(default_factory=Witness)
    """The same, but custom says the first: 03.04.2026 is in April, and 1.234 among commas is a little over one."""


@dataclass(frozen=True)
class Doubt:
    """Why a column can't be settled."""

    undecided: Witness | None = None
    conflict: tuple[Witness, Witness] | None = None


def settle(own: Evidence, others: Sequence[Evidence]) -> int | Doubt:
    """A column's own values decide; where they don't, the file's other columns of its type do."""
    first, second = own.only
    undecided = own.open if own.open.rows else own.leaning if own.leaning.rows else None
    if first.rows and second.rows:
        if undecided or first.rows == second.rows:
            return Doubt(conflict=own.only)
        return FIRST if first.rows > second.rows else SECOND  # The few others are quarantined.
    votes = [first.rows, second.rows]
    if not any(votes):
        votes = [sum(other.only[side].rows for other in others) for side in (FIRST, SECOND)]
    if undecided is None:
        return SECOND if second.rows else FIRST
    if all(votes) or (own.open.rows and not any(votes)):
        return Doubt(undecided)
    if 0 < votes[SECOND] < own.leaning.rows:
        return Doubt(own.leaning)  # A few odd rows don't overturn custom for the many.
    return SECOND if votes[SECOND] else FIRST


def refusal(column: str, doubt: Doubt, sides: tuple[str, str], choices: str, unit: str) -> str:
    if doubt.undecided:
        return f"in {column}, {doubt.undecided.at(unit)} is ambiguous: it could be {choices}."
    first, second = (witness.at(unit) for witness in doubt.conflict or ())
    return f"in {column}, {first} has {sides[FIRST]}, but {second} has {sides[SECOND]}."
