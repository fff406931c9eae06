"""Rows as CSV."""

import csv
import io
import re
from collections.abc import Sequence

from waybill.core.sqltext import literal

_FORMULA = r"^(\s*[-+=@]|[\t\r])"
_NEGATIVE_NUMBER = r"-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?"


def csv_line(cells: Sequence[str]) -> str:
    # Before Python 3.13 a carriage return is quoted only if it also ends the lines, as it does by default.
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue()[:-2] + "\n"


def for_a_spreadsheet(cell: str) -> str:
    """Text that would be taken for a formula gets an apostrophe before it."""
    return f"'{cell}" if re.match(_FORMULA, cell, re.ASCII) and not re.fullmatch(_NEGATIVE_NUMBER, cell) else cell


def for_a_spreadsheet_in_sql(text: str) -> str:
    """The same, for an expression in DuckDB's SQL."""
    is_formula = f"regexp_matches({text}, {literal(_FORMULA)})"
    return f"if({is_formula} and not regexp_full_match({text}, {literal(_NEGATIVE_NUMBER)}), '''' || {text}, {text})"
