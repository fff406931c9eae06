"""Read CSV, TSV and their kin.

The text goes by in blocks. A block in which each line is one well-formed row goes to DuckDB as it is. Any other block
is split here, and leaves empty rows in its place, so a row's position in DuckDB's scan is always its line.
"""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import BLANKS, Text
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import Grid, HeaderEchoes, Spool, filled_sql, trimmed_sql
from waybill.landing.formats.headers import Header, fit, match_header, numbered
from waybill.landing.formats.headings import Heading
from waybill.landing.formats.tables.endings import doubt_about_the_end, has_last_line_end
from waybill.landing.formats.tables.parts import Parts
from waybill.landing.formats.tables.preamble import (
    ABOVE_THE_HEADER,
    Score,
    evenness,
    header_of,
    is_title,
    likeliest_header,
    split_lines,
    usual_width,
)
from waybill.landing.formats.tables.records import (
    DELIMITERS,
    Dialect,
    Record,
    RecordReader,
    declared_delimiter,
    is_blank,
)
from waybill.landing.formats.wording import EMPTY, check_width, shown


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header: Header
    header_line: int
    heading: Heading
    widths: frozenset[int]
    """The numbers of fields that a row may have."""
    usual_width: int
    header_width: int


def read_delimited(text: Text, options: ReadOptions, scratch: Path) -> Grid:
    layout = _find_layout(text, options)
    header = layout.header
    echoes = HeaderEchoes(header, layout.heading, options)
    checker = cache(lambda: BlockChecker(layout))  # A small file never needs one.
    last_blocks: deque[bytes] = deque(maxlen=2)
    blocks = _noting(text.blocks(), last_blocks)
    reader = RecordReader(blocks, layout.dialect, layout.usual_width)
    delimiter, quote = layout.dialect.delimiter, layout.dialect.quote
    is_bare = True
    with (
        Spool(scratch / "rows.csv", header.cells) as spool,
        Parts(scratch, text.path.stat().st_size, layout.usual_width, delimiter, quote) as parts,
    ):
        for block in blocks:
            start = reader.next_line
            may_pass = start > layout.header_line and parts.has_room and layout.usual_width <= limits.COLUMNS
            if may_pass and (row_count := checker().count_regular_rows(block)):
                parts.add(block, start)
                is_bare = is_bare and checker().needs_no_trimming(block)
                reader.next_line += row_count
                continue
            for row in reader.records_from(block):
                if row.line == layout.header_line or is_blank(row.cells) or echoes.include(row.line, row.cells):
                    continue
                if len(header.names) == limits.COLUMNS < len(row.cells) and not is_blank(row.cells[limits.COLUMNS :]):
                    check_width(len(row.cells))
                values = [row.cells[cell.position] if cell.position < len(row.cells) else "" for cell in header.cells]
                flaws = {
                    index: f"{shown(values[index])} has a stray quote"
                    for index, cell in enumerate(header.cells if row.misquoted else ())
                    if cell.position in row.misquoted
                }
                spool.add(row.line, values, _fault(row, layout), flaws)
            parts.skip(reader.next_line - start)
    wanted = "".join(f", {(str if is_bare else trimmed_sql)(f'c{cell.position}')}" for cell in header.cells)
    spooled = "".join(f", {trimmed_sql(cell.alias)} as {cell.alias}" for cell in header.cells)
    scans = [f"select line, null{wanted} from ({part}) where {filled_sql(parts.cells)}" for part in parts.selects()]
    form = {
        "format": "separated text",
        "encoding": text.encoding,
        "separator": "tab" if delimiter == "\t" else shown(delimiter),
        "header": f"line {layout.header_line}" if options.source.header else "none",
    }
    grid = spool.grid(header, form, point_is_usual=delimiter not in ";\t")
    has_its_end, doubts = has_last_line_end(text.path), []
    if not has_its_end and not options.source.last_line:
        doubts.append(doubt_about_the_end(last_blocks, layout.dialect, reader.next_line - 1, layout.header_line))
    return replace(
        grid,
        heading=layout.heading,
        doubts=tuple(doubts),
        has_last_line_end=has_its_end,
        select=" union all ".join([f"select line, fault{spooled} from ({grid.select})", *scans]),
        is_split=len(parts) > 1,
        has_rows_in_order=True,
        is_trimmed=True,
        few_rows=None if scans else grid.few_rows,
    )


def _noting(blocks: Iterator[bytes], last: deque[bytes]) -> Iterator[bytes]:
    for block in blocks:
        last.append(block)
        yield block


def _fault(row: Record, layout: Layout) -> str:
    width = len(layout.header.names)
    if row.line < layout.header_line:
        return ABOVE_THE_HEADER
    if row.misquoted and any(cell.position in row.misquoted and not cell.is_declared for cell in layout.header.cells):
        return ""  # The stray quote is the better reason.
    if len(row.cells) not in layout.widths or (len(row.cells) > width and not is_blank(row.cells[width:])):
        usual = "the header has" if layout.header_line else "the others have"
        return f"wrong field count: the row has {len(row.cells)} and {usual} {layout.header_width}"
    return ""


def _find_layout(text: Text, options: ReadOptions) -> Layout:
    lines = text.head_lines()
    first = next((line for line in lines if line.strip(BLANKS)), "")
    declared = declared_delimiter(first) or options.source.delimiter
    if not options.source.header:
        return _layout_without_a_header(lines, [declared] if declared else DELIMITERS, options)
    best: tuple[Score, int, list[Record], Dialect] | None = None
    for dialect in (Dialect(d, quote) for quote in "\"'" for d in ([declared] if declared else DELIMITERS)):
        rows = split_lines(lines, dialect)
        score, index = likeliest_header(rows, options)
        if rows and (best is None or score[: 3 if dialect.quote == '"' else 2] > best[0]):
            best = (score, index, rows, dialect)
        if score[0]:
            break
    if best is None:
        raise FileRefusedError(EMPTY)
    _, index, rows, dialect = best
    names = rows[index].cells
    header = header_of(names[: _width_to_read(len(names))], options)
    above = (row._replace(cells=row.cells[: _width_to_read(len(row.cells))]) for row in rows[:index])
    heading = Heading(tuple(row for row in above if is_title(row, header, options)), dialect.delimiter)

    # Some exports end only the header, or only the rows, with a separator. A lone long row is another matter: its
    # cells may have slid along.
    width = len(names)
    named = max((position + 1 for position, name in enumerate(header.names) if name), default=width)
    below = Counter(len(row.cells) for row in rows[index + 1 :] if is_blank(row.cells[width:]))
    usual = next((count for count, rows_so in below.items() if count >= named and rows_so * 2 > below.total()), width)
    widths = frozenset({*range(named, width + 1), usual} if width <= limits.COLUMNS else {width, usual})
    return Layout(dialect, header, rows[index].line, heading, widths, usual, width)


def _width_to_read(width: int) -> int:
    return min(width, limits.COLUMNS) if width <= limits.SHEET_COLUMNS else width


def _layout_without_a_header(lines: list[str], delimiters: Sequence[str], options: ReadOptions) -> Layout:
    """Rows too short to have the source's columns, such as headings and totals, don't count towards the width."""
    found = []
    for delimiter in delimiters:
        rows = split_lines(lines, Dialect(delimiter))
        fits = {width: fit(numbered(width), options) for width in {min(len(r.cells), limits.COLUMNS + 1) for r in rows}}
        best = max(fits.values(), default=(False, 0))
        width = usual_width([row for row in rows if fits[min(len(row.cells), limits.COLUMNS + 1)] == best])
        found.append((best, evenness(lines, delimiter), delimiter, width, rows))
    *_, delimiter, width, rows = max(found)
    if not rows:
        raise FileRefusedError(EMPTY)
    header_line = rows[0].line if declared_delimiter(lines[rows[0].line - 1]) else 0
    check_width(_width_to_read(width))
    header = match_header(numbered(_width_to_read(width)), options)
    return Layout(Dialect(delimiter), header, header_line, Heading(), frozenset({width}), width, width)


class BlockChecker:
    """Proves, with a few passes over its bytes, that DuckDB would split a block as RecordReader does."""

    def __init__(self, layout: Layout) -> None:
        header = layout.header
        self._delimiter = layout.dialect.delimiter.encode()
        self._quote = layout.dialect.quote.encode()
        self._row_skeleton = self._delimiter * (layout.usual_width - 1) + b"\n"
        self._surplus = self._delimiter * (layout.usual_width - len(header.names))
        self._not_skeleton = bytes(set(range(256)) - set(self._delimiter + self._quote + b"\n"))
        self._line_end_as_delimiter = bytes.maketrans(b"\n", self._delimiter)
        classes = {byte: byte for byte in range(32, 127) if byte != ord("=")}
        classes |= dict.fromkeys(self._delimiter + self._quote + b"\n", ord("\n"))
        self._edges_and_oddities = bytes(classes.get(byte, 0) for byte in range(256))
        names = [header.names[cell.position] for cell in header.cells if cell not in header.watched]
        self._warnings = [b"\0", max(names, key=len, default="").encode()]
        titles = (row.cells for row in layout.heading.rows)
        self._warnings += [max(title, key=len).encode() for title in titles if self._could_be_a_row(title)]

    def _could_be_a_row(self, title: list[str]) -> bool:
        return len(title) == len(self._row_skeleton)

    def count_regular_rows(self, block: bytes) -> int:
        """The number of lines if each is a row of the usual width, and else 0."""
        if len(self._row_skeleton) == 1 or any(warning in block for warning in self._warnings):
            return 0
        if not block.isascii() and "\ufeff".encode() in block:
            return 0
        bare = block
        skeleton = block.translate(None, self._not_skeleton)
        if self._quote in skeleton:
            if not self._has_only_simple_quotes(block, skeleton):
                bare = self._without_quoted_text(block)
                skeleton = bare.translate(None, self._not_skeleton)
            skeleton = skeleton.translate(None, self._quote)
        row_count = len(skeleton) // len(self._row_skeleton)
        if skeleton != self._row_skeleton * row_count:
            return 0
        return 0 if self._surplus and bare.count(self._surplus + b"\n") != row_count else row_count

    def needs_no_trimming(self, block: bytes) -> bool:
        """Trimming takes a fifth of a large file's time, and most files have nothing to trim."""
        classes = block.translate(self._edges_and_oddities)
        if b"\0" in classes or (self._delimiter < b" " and self._quote in block):
            return False
        return b" " not in classes or not (classes.startswith(b" ") or b" \n" in classes or b"\n " in classes)

    def _has_only_simple_quotes(self, block: bytes, skeleton: bytes) -> bool:
        """Whether each quote stands around a cell that holds no separator, line break or further quote."""
        quote, delimiter = self._quote, self._delimiter
        pairs = skeleton.count(quote * 2)
        if pairs * 2 != skeleton.count(quote):
            return False
        cells = block.translate(self._line_end_as_delimiter)
        return cells.count(delimiter + quote) + cells.startswith(quote) == pairs == cells.count(quote + delimiter)

    def _without_quoted_text(self, block: bytes) -> bytes:
        """The block with each quoted cell cut down to one quote; nothing if a quote is anywhere but around a cell."""
        quote, delimiter = self._quote, self._delimiter
        pieces = block.split(quote)
        bare = quote.join(pieces[::2])
        if len(pieces) % 2 == 0 or bare.count(b"\n") != block.count(b"\n"):
            return b""
        while quote * 2 in bare:
            bare = bare.replace(quote * 2, quote)
        cells = delimiter + bare.replace(b"\n", delimiter)
        return bare if cells.count(delimiter + quote) == cells.count(quote) == cells.count(quote + delimiter) else b""
