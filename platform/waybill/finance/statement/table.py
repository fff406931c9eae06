"""A table of the statement. The page and the workbook are both made from these, so they can't disagree."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, Self

Kind = Literal["text", "code", "date", "time", "number", "count", "share", "money", "change", "foreign", "rate"]
"""`number` is an id or the like. Each `count`, `money` and `change` is summed; a change is shown with its sign.

`foreign` is money in its row's own currency, which has no sum.
"""


_FROM_TEXT: dict[Kind, Callable[[str], Any]] = {
    **{"date": date.fromisoformat, "time": datetime.fromisoformat},
    **{"money": Decimal, "change": Decimal, "foreign": Decimal},
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: dict[str, Kind]
    rows: list[tuple[Any, ...]]
    has_total: bool = False

    @classmethod
    def from_json(cls, title: str, columns: dict[str, Kind], rows: list[list[Any]], has_total: bool) -> Self:
        """There, amounts and dates are text."""
        readers = [_FROM_TEXT.get(kind) for kind in columns.values()]
        typed = [
            tuple(read(cell) if read and cell is not None else cell for read, cell in zip(readers, row, strict=True))
            for row in rows
        ]
        return cls(title, columns, typed, has_total)

    def column(self, name: str) -> list[Any]:
        place = list(self.columns).index(name)
        return [row[place] for row in self.rows]

    def sum(self, name: str) -> Decimal:
        return sum(filter(None, self.column(name)), Decimal(0))

    @property
    def total(self) -> tuple[Any, ...] | None:
        if not (self.has_total and self.rows):
            return None
        sums = [self.sum(name) if kind in ("count", "money", "change") else None for name, kind in self.columns.items()]
        return ("Total", *sums[1:])

    def places(self, name: str) -> int:
        """Two, or all four where any amount in the column needs them."""
        return 2 if all(amount == round(amount, 2) for amount in self.column(name) if amount) else 4
