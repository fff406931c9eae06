"""Pick the header among the first rows of a sheet or a text file, and judge the rows above it."""

from collections.abc import Iterable, Sequence
from itertools import islice

from waybill.core.columns import DAY, TIME
from waybill.landing.formats import limits
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.headers import Header, fit
from waybill.landing.formats.records import Record, is_blank
from waybill.landing.formats.times import parse_time

ABOVE_THE_HEADER = "the row stands above the header"
ROWS_BELOW = 50

Score = tuple[bool, int, int]


def first_rows(records: Iterable[Record]) -> list[Record]:
    return list(islice((row for row in records if not is_blank(row.cells)), limits.TITLE_ROWS + ROWS_BELOW))


def likeliest_header(rows: Sequence[Record], options: ReadOptions) -> tuple[Score, int]:
    """The first row with every required column, else the one that comes nearest; with a score to rank it by."""
    best: tuple[Score, int] = ((False, 0, 0), 0)
    for index, row in enumerate(rows[: limits.TITLE_ROWS + 1]):
        cells = row.cells[: limits.COLUMNS + 1]
        score = (*fit(cells, options), sum(map(bool, cells)))
        if score[0]:
            return score, index
        if score > best[0]:
            best = (score, index)
    return best


def is_title(row: Record, header: Header, options: ReadOptions) -> bool:
    """A row above the header is a title, unless it has the look of data, which must not vanish."""
    columns = [column for column in options.columns if column.required and column.name in header.positions]
    if len(row.cells) != len(header.names) or not all(row.cells[header.positions[c.name]] for c in columns):
        return True
    times = [row.cells[header.positions[column.name]] for column in columns if column.sql_type in (TIME, DAY)]
    return not (times and any(parse_time(times[0].strip())))
