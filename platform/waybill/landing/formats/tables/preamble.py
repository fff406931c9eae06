"""Pick the header among the first rows of a sheet or a text file, and judge the rows above it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from waybill.core.columns import DAY, TIME
from waybill.landing.formats import limits
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.headers import Header, HeaderRefusedError, fit, match_header
from waybill.landing.formats.names import header_key
from waybill.landing.formats.tables.records import Dialect, Record, RecordReader, is_blank
from waybill.landing.formats.values.times import parse_time
from waybill.landing.formats.wording import remedy

ABOVE_THE_HEADER = "the row stands above the header"
ROWS_BELOW = 50

Score = tuple[bool, int, int]


def first_rows(records: Iterable[Record]) -> list[Record]:
    return list(islice((row for row in records if not is_blank(row.cells)), limits.TITLE_ROWS + ROWS_BELOW))


def split_lines(lines: list[str], dialect: Dialect) -> list[Record]:
    return first_rows(RecordReader((f"{line}\n".encode() for line in lines), dialect))


def usual_width(rows: list[Record]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def evenness(lines: list[str], delimiter: str) -> tuple[bool, int, bool]:
    """How well a separator splits the lines. Of two that do equally well, the comma is likelier to be text."""
    rows = split_lines(lines, Dialect(delimiter))
    width = usual_width(rows)
    even_rows = sum(len(row.cells) == width and not row.misquoted for row in rows)
    if width == 1 or not even_rows:
        return False, int(bool(rows) and len(rows[0].cells) > 1 and not rows[0].misquoted), delimiter == ","
    return True, even_rows, delimiter != ","


def header_of(cells: Sequence[str], options: ReadOptions) -> Header:
    """A row with a date in it and no name that the source knows is data, even where `column7` would fit it."""
    known = (*(column.name for column in options.readable), *options.source.columns.values(), *options.inputs)
    cells_shown = cells[: limits.COLUMNS + 1]
    if set(map(header_key, known)).isdisjoint(map(header_key, cells_shown)) and any(
        any(parse_time(cell)) for cell in cells_shown
    ):
        lacks = ", ".join(c.name for c in options.columns if c.required and c.name not in options.computed)
        advice = remedy('header = false, and columns by number as in "column3",', options)
        cause = f"it lacks the required columns {lacks}" if lacks else "it lacks a header"
        raise HeaderRefusedError(f"{cause}: its first row is data, not names. {advice}", cells, {"header": False})
    return match_header(cells, options)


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
