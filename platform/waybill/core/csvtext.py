"""Rows as CSV."""

import csv
import io
from collections.abc import Sequence


def csv_line(cells: Sequence[str]) -> str:
    # Before Python 3.13 a carriage return is quoted only if it also ends the lines, as it does by default.
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue()[:-2] + "\n"
