"""Hand blocks of well-formed lines to DuckDB so that it can tell each row's line.

DuckDB numbers rows on one thread a scan, so a large file is dealt into several parts that are scanned side by side.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Self

from waybill.landing.formats import limits
from waybill.landing.formats.grid import read_csv_sql

PART_BYTES = 16 * limits.MIB
MOST_PARTS = 16


class Parts:
    """Files of consecutive lines, each line a row of `width` cells."""

    def __init__(self, scratch: Path, total_bytes: int, width: int, delimiter: str, quote: str) -> None:
        self._scratch = scratch
        self._part_bytes = max(PART_BYTES, total_bytes // MOST_PARTS + 1)
        self._delimiter = delimiter
        self._quote = quote
        self._file: BinaryIO | None = None
        self._starts: dict[Path, int] = {}
        self.cells = [f"c{position}" for position in range(width)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close()

    def __len__(self) -> int:
        return len(self._starts)

    @property
    def has_room(self) -> bool:
        """Long gaps end parts early, and one query can't have scans without end."""
        return self._file is not None or len(self._starts) < 4 * MOST_PARTS

    def add(self, block: bytes, line: int) -> None:
        if self._file is None:
            path = self._scratch / f"part-{len(self._starts)}.csv"
            self._file = path.open("wb")
            self._starts[path] = line
        self._file.write(block)
        if self._file.tell() >= self._part_bytes:
            self._close()

    def skip(self, line_count: int) -> None:
        """Leave empty rows in place of lines that are read another way."""
        empty_row = (self._delimiter * (len(self.cells) - 1) + "\n").encode()
        if self._file is not None and self._file.tell() + len(empty_row) * line_count < self._part_bytes:
            self._file.write(empty_row * line_count)
        else:
            self._close()

    def selects(self) -> Iterator[str]:
        """For each part, a query of `line` and the cells."""
        for path, line in self._starts.items():
            scan = read_csv_sql(path, dict.fromkeys(self.cells, "varchar"), self._delimiter, self._quote)
            yield f"select ordinality + {line - 1} as line, {', '.join(self.cells)} from {scan} with ordinality"

    def _close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()
