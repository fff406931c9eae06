"""Rows as CSV. Before Python 3.13 the csv module leaves a carriage return unquoted unless it also ends the lines."""

import re
from collections.abc import Sequence

_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def csv_line(cells: Sequence[str]) -> str:
    fields = ('"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in cells)
    # A row of one blank cell would otherwise read as no row.
    return (",".join(fields) or '""') + "\n"
