"""What every format is turned into before its values are typed: a query of text cells."""

import csv
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import TracebackType
from typing import Self

import duckdb

from waybill.core.doubts import Doubt
from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import file_to_read, literal
from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import BLANKS, DAMAGE
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.headers import Cell, Header
from waybill.landing.formats.headings import Heading
from waybill.landing.formats.names import header_key
from waybill.landing.formats.tables.records import Record

SAMPLE_ROWS = 20
FEW_ROWS = 300
LONGEST_CELL = 4_000
KEPT_CHARACTERS = 64 * 1024
"""Of a cell. One that is cut to this is still too long, and is quarantined when it is typed."""
NUMBER_MARK = "e0"
"""Ends an amount that the file stored as a number: `1.234e0` can't be taken for a thousand and more."""
FLAW = "\ufdd0"
"""Opens a declared column's cell that holds, in place of a value, why it has none. Unicode keeps it out of texts."""


@dataclass(frozen=True)
class Grid:
    select: str
    """Gives `line`, `fault` (why the row as a whole is unusable) and a text column for each of `header.cells`."""
    header: Header
    sample: list[dict[str, str]]
    """The first rows. They choose which reading is tried first, and never what a value means."""
    point_is_usual: bool
    """Whether `1.234` has a decimal point unless the file shows otherwise."""
    form: dict[str, str]
    """How the file is written, in words."""
    is_split: bool = False
    """Whether `select` is a union of scans that should run side by side."""
    unit: str = "line"
    """What `line` counts."""
    has_rows_in_order: bool = False
    """Whether a row's first cell can be trusted when the row as a whole can't."""
    is_trimmed: bool = False
    """Whether the cells are already as `trimmed_sql` would give them."""
    is_1904: bool = False
    """Whether a bare number of days counts from 1904, as in old Macs' workbooks."""
    has_percentages: bool = False
    """Whether a cell that shows 7.25% may hold 0.0725."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Declared columns that can't be read at all, and why."""
    stored: dict[str, str] = field(default_factory=dict)
    """The types of the columns whose values `select` also gives as the file has them, each as `n_NAME`."""
    heading: Heading = field(default_factory=Heading)
    doubts: tuple[Doubt, ...] = ()
    """Those that put all of the file's money at stake."""
    has_last_line_end: bool | None = None
    objection: str | None = None
    """As in ReadSummary."""
    few_rows: list[tuple[int, list[str]]] | None = None
    """Every row's line and cells, if there are few and none has a fault."""


def marked_sql(number: str) -> str:
    return f"case when contains({number}, 'e') then {number} else {number} || '{NUMBER_MARK}' end"


def marked(number: str) -> str:
    return number + NUMBER_MARK if "." in number and "e" not in number.lower() else number


def guarded_sql(cell: Cell, text: str, flaws: list[tuple[str, str]], faults: list[str]) -> str:
    """The cell's entry in a select list. Each flaw is a test and a problem, and goes to `faults` unless declared."""
    for test, problem in flaws:
        if cell.is_declared:
            text = f"case when {test} then {literal(f'{FLAW}it {problem}')} else {text} end"
        else:
            faults.append(f"when {test} then {literal(f'{cell.label} {problem}')}")
    return f", {text} as {cell.alias}"


def sample_of(con: duckdb.DuckDBPyConnection, select: str, header: Header) -> list[dict[str, str]]:
    rows = con.execute(f"{select} limit {SAMPLE_ROWS}").fetchall()
    return [{cell.alias: text or "" for cell, text in zip(header.cells, row[2:], strict=True)} for row in rows]


def trimmed_sql(cell: str) -> str:
    """The cell without blanks around it, or Excel's `="007"` wrapping; NULL if it is empty."""
    slow = f"""nullif(regexp_replace(trim({cell}, {literal(BLANKS)}), '^="([^"]*)"$', '\\1'), '')"""
    is_bare = f"{cell} between '#' and '<' or {cell} between '>' and '~'"
    ends_bare = f"ascii({cell}[-1]) between ascii('#') and ascii('~')"
    return f"case when {cell} is null then null when ({is_bare}) and {ends_bare} then {cell} else {slow} end"


def filled_sql(cells: Sequence[str]) -> str:
    """Whether a row has anything in it. Its first cell nearly always settles that."""
    anything = f"trim(concat({', '.join(cells)}), {literal(BLANKS)}) <> ''"
    return f"case when {cells[0]} between '!' and '~' then true else {anything} end"


def read_csv_sql(path: Path, columns: dict[str, str], delimiter: str = ",", quote: str = '"') -> str:
    """A scan of a file that this package wrote, with nothing left for DuckDB to guess."""
    types = ", ".join(f"{literal(name)}: {literal(sql_type)}" for name, sql_type in columns.items())
    line_bytes = min(path.stat().st_size + 1024, 2 * limits.LINE_BYTES)
    return (
        f"read_csv({file_to_read(path)}, columns = {{{types}}}, delim = {literal(delimiter)}, "
        f"quote = {literal(quote)}, escape = {literal(quote)}, new_line = '\\n', header = false, auto_detect = false, "
        "compression = 'none', hive_partitioning = false, parallel = false, "
        f"max_line_size = {line_bytes}, buffer_size = {2 * line_bytes})"
    )


class Spool:
    """Hands rows that Python had to split over to DuckDB, through a file."""

    def __init__(self, path: Path, cells: Sequence[Cell]) -> None:
        self._path = path
        self._cells = cells
        self._columns = [cell.alias for cell in cells]
        self._file = path.open("w", encoding="utf-8", errors="replace", newline="")
        self._writer = csv.writer(self._file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        self._sample: list[dict[str, str]] = []
        self._few_rows: list[tuple[int, list[str]]] | None = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._file.close()

    def add(self, line: int, values: list[str], fault: str = "", flaws: dict[int, str] | None = None) -> int:
        """`flaws` says what is wrong with single values, by their index. Gives the characters written."""
        joined = "".join(values)
        if DAMAGE in joined or len(joined) > limits.MIB:
            damaged = [index for index, value in enumerate(values) if DAMAGE in value]
            flaws = (flaws or {}) | dict.fromkeys(damaged, "has a byte that is not text in the file's encoding")
            values = [value.replace(DAMAGE, "\ufffd")[:KEPT_CHARACTERS] for value in values]
        for index, problem in flaws.items() if flaws else ():
            if self._cells[index].is_declared:
                values[index] = f"{FLAW}it {problem}"
            else:
                fault = fault or f"{self._cells[index].label} {problem}"
        if len(self._sample) < SAMPLE_ROWS and not fault:
            self._sample.append(dict(zip(self._columns, values, strict=True)))
        if self._few_rows is not None:
            self._few_rows.append((line, values))
            if fault or len(self._few_rows) > FEW_ROWS:
                self._few_rows = None
        return int(self._writer.writerow((line, fault, *values)))

    def grid(self, header: Header, form: dict[str, str], point_is_usual: bool) -> Grid:
        columns = {"line": "bigint", "fault": "varchar"} | dict.fromkeys(self._columns, "varchar")
        select = f"select * from {read_csv_sql(self._path, columns)}"
        return Grid(select, header, self._sample, point_is_usual, form, few_rows=self._few_rows)


class HeaderEchoes:
    """Knows the header and the title rows when they come again, as they do in joined or paged exports."""

    def __init__(self, header: Header, heading: Heading, options: ReadOptions) -> None:
        self._heading, self._options = heading, options
        self._last_rows: deque[Record] = deque(maxlen=len(heading.rows))
        self._keys = self._keys_of(header.names)
        own = [cell.position for cell in header.cells if not cell.is_declared and cell not in header.across]
        self._used, self._probe = {header_key(header.names[position]) for position in own}, min(own, default=0)
        self._titles = {tuple(filter(None, title.cells)) for title in heading.rows}

    def include(self, line: int, cells: Sequence[str]) -> bool:
        if self._is_the_header(line, cells):
            self._heading.check_is_repeated(replace(self._heading, rows=tuple(self._last_rows)), line, self._options)
            return True
        if self._titles:
            self._last_rows.append(Record(line, list(cells)))
        return bool(self._titles) and tuple(filter(None, cells)) in self._titles

    def _is_the_header(self, line: int, cells: Sequence[str]) -> bool:
        if len(cells) <= self._probe or header_key(cells[self._probe]) not in self._keys:
            return False
        keys = self._keys_of(cells)
        if keys != self._keys and len(self._used.intersection(keys)) >= max(2, len(self._used) - 1):
            raise FileRefusedError(
                f"line {line} starts another table, with other columns or another order. Send each table as a file."
            )
        return keys == self._keys

    @staticmethod
    def _keys_of(cells: Sequence[str]) -> list[str]:
        keys = [header_key(cell) for cell in cells]
        while keys and not keys[-1]:
            keys.pop()
        return keys
