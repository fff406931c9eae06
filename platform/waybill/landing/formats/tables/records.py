"""Split separated text into cells, one record at a time, so that a stray quote never swallows its neighbours."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import BLANKS, DAMAGE, lines_of

DELIMITERS = (",", ";", "\t", "|")
SEP_LINE = re.compile(r"""["']?sep=(\\t|[\x01-\t -!#-&(-/:-@^|~])["']?[,;\t ]*""", re.I)


class Record(NamedTuple):
    line: int
    cells: list[str]
    misquoted: tuple[int, ...] = ()
    """The positions of cells that open a quote and don't close it properly. They hold the text as it stood."""


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip(BLANKS + DAMAGE)


def declared_delimiter(line: str) -> str | None:
    """The separator that Excel's `sep=;` line names."""
    match = SEP_LINE.fullmatch(line)
    return match[1].replace("\\t", "\t") if match else None


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'

    @cached_property
    def _quoted_cell(self) -> re.Pattern[str]:
        quote, pad = self.quote, "" if self.delimiter == " " else " *"
        end = f"{pad}(?={re.escape(self.delimiter)}|\\Z)"
        doubled = f"{quote}((?:[^{quote}]++|{quote}{quote})*+){quote}{end}"
        backslashed = f"{quote}((?:[^{quote}\\\\]++|\\\\.)*+){quote}{end}"
        unclosed = f"({quote})(?:[^{quote}]++|{quote}{quote})*+\\Z"
        return re.compile(f"{pad}(?:{doubled}|{backslashed}|{unclosed}|({quote}))", re.S)

    def split(self, text: str) -> tuple[list[str], tuple[int, ...], bool]:
        """The cells, which of them are misquoted, and whether the text ends inside a quote."""
        if self.quote not in text:
            return text.split(self.delimiter), (), False
        cells: list[str] = []
        misquoted: list[int] = []
        is_open, start = False, 0
        while start <= len(text):
            match = self._quoted_cell.match(text, start)
            if match and match.lastindex == 1:
                cells.append(match[1].replace(self.quote * 2, self.quote))
                end = match.end()
            elif match and match.lastindex == 2:
                cells.append(re.sub(rf"\\([\\{self.quote}])", r"\1", match[2]))
                # Without backslash escapes, which are the rarer custom, `"a\""` goes on in the next line.
                is_open = is_open or self.quote not in text[match.start(2) :].replace(self.quote * 2, "")
                end = match.end()
            else:
                if match:
                    misquoted.append(len(cells))
                    is_open = is_open or match.lastindex == 3
                end = text.find(self.delimiter, start)
                end = len(text) if end < 0 else end
                cells.append(text[start:end])
            start = end + 1
        return cells, tuple(misquoted), is_open


class RecordReader:
    """Reads blocks on demand: a caller may take a whole block for itself whenever no lines are waiting."""

    def __init__(self, blocks: Iterator[bytes], dialect: Dialect, width: int = 0) -> None:
        self._blocks = blocks
        self._dialect = dialect
        self._width = width
        self._waiting: deque[str] = deque()
        self.next_line = 1

    def __iter__(self) -> Iterator[Record]:
        for block in self._blocks:
            yield from self.records_from(block)

    def records_from(self, block: bytes) -> Iterator[Record]:
        """The block's records, and those of any further blocks that a quoted line break reaches into."""
        self._waiting.extend(lines_of(block))
        while self._waiting:
            line, text = self.next_line, self._waiting.popleft().lstrip("\ufeff")
            self.next_line += 1
            cells, misquoted, is_open = self._dialect.split(text)
            if is_open and (whole := self._finish(text, len(cells))):
                cells, misquoted = whole, ()
            yield Record(line, cells, misquoted)

    def _finish(self, text: str, own_width: int) -> list[str] | None:
        """Take the lines that complete an open quote, unless the quote is more likely a slip."""
        dialect = self._dialect
        for taken in range(1, limits.QUOTED_LINES):
            if len(self._waiting) < taken:
                self._waiting.extend(lines_of(next(self._blocks, b"")))
            if len(self._waiting) < taken or len(text) > limits.LINE_BYTES:
                return None
            following = self._waiting[taken - 1]
            if own_width >= self._width > 2 and len(dialect.split(following)[0]) == self._width:
                return None  # Both lines are whole rows as they stand.
            text += "\n" + following
            if dialect.quote in following:
                cells, misquoted, is_open = dialect.split(text)
                if is_open:
                    continue
                if misquoted:
                    return None
                for _ in range(taken):
                    self._waiting.popleft()
                self.next_line += taken
                return cells
        return None
