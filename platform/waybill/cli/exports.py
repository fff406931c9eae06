"""Writes a query's rows to a file, in the format that its ending names."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from waybill.cli import tables
from waybill.core.csvtext import csv_line, for_a_spreadsheet
from waybill.core.errors import UsageError, WaybillError
from waybill.core.files import move_into_place
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.warehouse import Warehouse, parquet

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS, _CELL_DIGITS = 1_048_575, 16_384, 32_767, 15


def export(reader: Warehouse, home: Home, query: str, out: Path) -> int:
    """Returns how many rows that was. The file is replaced only once it is whole."""
    out, write = out.expanduser().resolve(), _WRITERS.get(out.suffix.lower())
    if not write:
        raise UsageError(f"{out.name} must end in {', '.join(_WRITERS)}, which says how to write it.")
    if any(out.is_relative_to(folder.resolve()) for folder in (home.inbox, home.raw, home.published, home.private)):
        raise UsageError(f"{out} is in a folder that Waybill reads or keeps. Name a file elsewhere.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=out.parent) as folder:
        count = write(reader, query, draft := Path(folder, "rows"))
        move_into_place(draft, out)
    return count


def selected(reader: Warehouse, query: str) -> tuple[list[str], Iterator[Sequence[object]]]:
    """The names of a query's columns, and its rows as they come."""
    cursor = reader.connection.execute(query)
    if cursor is None or not cursor.description:
        raise WaybillError("The query selects nothing. Try `show tables`.")
    return [column[0] for column in cursor.description], chain.from_iterable(iter(lambda: cursor.fetchmany(10_000), []))


def _parquet(reader: Warehouse, query: str, file: Path) -> int:
    rows = f"query({literal(query)})"
    return parquet.write(reader, f"select {parquet.without_loss(reader, rows)} from {rows}", file)


def _csv(reader: Warehouse, query: str, file: Path) -> int:
    columns, rows = selected(reader, query)
    lines = (csv_line([for_a_spreadsheet(tables.text_of(value)) for value in row]) for row in chain([columns], rows))
    with file.open("w", encoding="utf-8", newline="") as text:
        return sum(bool(text.write(line)) for line in lines) - 1


def _xlsx(reader: Warehouse, query: str, file: Path) -> int:
    import xlsxwriter

    number, (columns, rows) = 0, selected(reader, query)
    with xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": str(file.parent)}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, 20)
        days, times = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        for number, row in enumerate(chain([columns], rows)):
            if number > _SHEET_ROWS or len(row) > _SHEET_COLUMNS:
                raise WaybillError(
                    f"A sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns. Write .parquet or .csv."
                )
            for place, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, place, value)
                elif _fits_a_cell(value):
                    sheet.write_number(number, place, value)
                elif _is_a_sheet_date(value):
                    sheet.write_datetime(number, place, value, times if isinstance(value, datetime) else days)
                elif len(text := tables.text_of(value)) > _CELL_LETTERS:
                    raise WaybillError(f"Row {number} has a text longer than a cell can hold. Write .parquet or .csv.")
                elif text.startswith("<r>") and text.endswith("</r>"):
                    # XlsxWriter would take it for markup of its own, which could hold a formula.
                    sheet.write_rich_string(number, place, text[0], text[1], text[2:])
                elif value is not None:
                    sheet.write_string(number, place, text)
    return number


def _fits_a_cell(value: object) -> bool:
    """A number with more digits than a sheet keeps is written as text, and loses none."""
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and len(f"{Decimal(value):f}".replace(".", "").strip("-0")) <= _CELL_DIGITS


def _is_a_sheet_date(value: object) -> bool:
    """Spreadsheets disagree about the first days of 1900, and have no zones."""
    return isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None)


_WRITERS: dict[str, Callable[[Warehouse, str, Path], int]] = {
    ".parquet": _parquet,
    ".csv": _csv,
    ".xlsx": _xlsx,
}
