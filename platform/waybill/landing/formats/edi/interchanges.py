"""What X12 and EDIFACT share: rows with fixed names, from interchanges that may be flagged as tests."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from waybill.core.columns import FILTERED
from waybill.core.doubts import Doubt
from waybill.core.errors import FileRefusedError
from waybill.landing.formats.containers.text import Text
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.documents.keyed import Fields, keyed_grid
from waybill.landing.formats.grid import FLAW, Grid
from waybill.landing.formats.headers import match_header
from waybill.landing.formats.names import header_key

MOST_EXAMPLES = 10

Row = tuple[int, Fields, str | None]
"""Its segment, its values, and what flags it as a test."""


class OtherFeedError(FileRefusedError):
    """`waybill inspect` tries the other feeds."""


def edi_grid(rows: Iterable[Row], names: list[str], text: Text, options: ReadOptions, scratch: Path) -> Grid:
    # The source's names for columns may be meant for its other files.
    keys = set(map(header_key, names))
    columns = {column: name for column, name in options.source.columns.items() if header_key(name) in keys}
    source = options.source.model_copy(update={"columns": columns})
    header = match_header(names, options.model_copy(update={"source": source}))
    flags: dict[str, None] = {}

    def judged() -> Iterator[tuple[int, Fields]]:
        for line, fields, flag in rows:
            if flag and source.load_test_files is None and len(flags) < MOST_EXAMPLES:
                flags[flag] = None
            yield line, {**fields, FLAW: FILTERED} if flag and source.load_test_files is False else fields

    grid = keyed_grid(judged(), header, text.path, scratch, {"encoding": text.encoding}, "segment")
    return replace(grid, doubts=(Doubt(kind="test_file", examples=tuple(flags)),) if flags else ())
