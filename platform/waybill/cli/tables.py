"""Prints rows as a table, as CSV or as JSON."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain

from rich.cells import cell_len

from waybill.cli import console
from waybill.core.csvtext import csv_line
from waybill.core.wording import printable

Rows = Iterable[Sequence[object]]

MOST_FITTED_CELLS = 2_000
"""rich lays out a few thousand cells a second, and a query may give millions."""
_NARROWEST_PROSE = len("2026-03-01 10:00:00.000001")


def print_table(columns: Sequence[str], rows: Rows) -> None:
    """No cell is ever cut. Only a terminal has sentences wrapped, and only where the table then fits it."""
    values = list(rows)
    is_numeric = [any(_is_number(row[place]) for row in values) for place in range(len(columns))]
    lines = [[printable(text_of(value)).replace("\n", "\\n") for value in row] for row in [columns, *values]]
    console.clear()
    if sys.stdout.isatty() and len(lines) * len(columns) <= MOST_FITTED_CELLS and _print_fitted(lines, is_numeric):
        return
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])

    def padded(cell: str, width: int, to_right: bool) -> str:
        padding = " " * (width - cell_len(cell))
        return padding + cell if to_right else cell + padding

    console.say(*("  ".join(map(padded, line, widths, is_numeric)).rstrip() for line in lines))


def _print_fitted(lines: list[list[str]], is_numeric: list[bool]) -> bool:
    """Prints nothing, and returns false, where the terminal is too narrow to show each id, time and amount whole."""
    from rich import box
    from rich.table import Table

    table, needed = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)), -2
    for cells, to_right in zip(zip(*lines, strict=True), is_numeric, strict=True):
        width = max(map(cell_len, cells))
        longest_word = max((cell_len(word) for cell in cells for word in cell.split()), default=0)
        least = min(width, max(longest_word, _NARROWEST_PROSE))
        table.add_column(cells[0], justify="right" if to_right else "left", no_wrap=least == width, overflow="fold")
        needed += least + 2
    if fits := needed <= console.terminal().width:
        for line in lines[1:]:
            table.add_row(*line)
        console.terminal().print(table, soft_wrap=False)
    return fits


def print_csv(columns: Sequence[str], rows: Rows) -> None:
    """For programs, so every value is exact."""
    console.clear()
    sys.stdout.writelines(csv_line([text_of(value) for value in row]) for row in chain([columns], rows))


def print_json(columns: Sequence[str], rows: Rows) -> None:
    """An array of objects. Amounts keep every digit."""
    console.clear()
    names = _distinct(columns)
    opening = "["
    for row in rows:
        sys.stdout.write(f"{opening}\n{_json(dict(zip(names, row, strict=True)))}")
        opening = ","
    sys.stdout.write("[]\n" if opening == "[" else "\n]\n")


def _distinct(columns: Sequence[str]) -> list[str]:
    names: list[str] = []
    for name in columns:
        while name in names:
            name += "_"
        names.append(name)
    return names


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def text_of(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return _json(value)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def _json(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json(str(key))}: {_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    return json.dumps(value.isoformat() if isinstance(value, date | time) else value, ensure_ascii=False, default=str)
