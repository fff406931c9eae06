"""The rows that two versions of a report don't share. It needs no key, and counts repeated rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from waybill.landing.formats import Table

Row = tuple[str, ...]
_Column = tuple[str, int]
"""A name, and how many columns before it have the same one."""


@dataclass(frozen=True)
class Difference:
    columns: list[str]
    """The new version's, then those that only the old one has."""
    removed: list[Row]
    added: list[Row]
    columns_removed: list[str]
    columns_added: list[str]


def compare(old: Table, new: Table) -> Difference:
    """Columns are matched by name. One that a version lacks counts as blank there."""
    before, after = _numbered(old.columns), _numbered(new.columns)
    gone = [column for column in before if column not in after]
    columns = after + gone
    if before == after:
        old_rows, new_rows = list(map(tuple, old.rows)), list(map(tuple, new.rows))
    else:
        old_rows, new_rows = list(_aligned(old, columns)), list(_aligned(new, columns))
    return Difference(
        columns=[name for name, _ in columns],
        removed=list(_without(old_rows, new_rows)),
        added=list(_without(new_rows, old_rows)),
        columns_removed=[name for name, _ in gone],
        columns_added=[name for name, repeat in after if (name, repeat) not in before],
    )


def _numbered(names: list[str]) -> list[_Column]:
    return [(name, names[:place].count(name)) for place, name in enumerate(names)]


def _aligned(table: Table, columns: list[_Column]) -> Iterator[Row]:
    own = _numbered(table.columns)
    for row in table.rows:
        cells = dict(zip(own, row, strict=False))
        yield (*(cells.get(column, "") for column in columns), *row[len(own) :])


def _without(rows: Iterable[Row], others: Iterable[Row]) -> Iterator[Row]:
    unmatched = Counter(others)
    for row in rows:
        if unmatched[row]:
            unmatched[row] -= 1
        else:
            yield row
