"""Read X12: shipment statuses (214) as events, and freight invoices (210) as costs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from waybill.core.columns import FILTERED
from waybill.core.doubts import Doubt
from waybill.core.errors import FileRefusedError
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import FLAW, Grid
from waybill.landing.formats.headers import match_header
from waybill.landing.formats.keyed import Fields, keyed_grid
from waybill.landing.formats.names import header_key
from waybill.landing.formats.text import Text
from waybill.landing.formats.wording import shown
from waybill.landing.formats.x12 import invoices, statuses
from waybill.landing.formats.x12.envelope import STARTS_AN_INTERCHANGE, Envelope

SETS = {"events": ("214", statuses.NAMES, statuses.events), "costs": ("210", invoices.NAMES, invoices.charges)}
BELONGS = {"214": "shipment statuses, which go in inbox/events/", "210": "invoices, which go in inbox/costs/"}
MOST_EXAMPLES = 10


class OtherFeedError(FileRefusedError):
    """`waybill inspect` tries the other feeds."""


def is_x12(text: Text) -> bool:
    return bool(STARTS_AN_INTERCHANGE.match(text.head))


def read_x12(text: Text, options: ReadOptions, scratch: Path) -> Grid:
    wanted, names, read_set = SETS.get(options.feed, SETS["events"])
    # The source's names for columns may be meant for its other files.
    keys = set(map(header_key, names))
    columns = {column: name for column, name in options.source.columns.items() if header_key(name) in keys}
    source = options.source.model_copy(update={"columns": columns})
    envelope, kinds = Envelope(text), Counter[str]()
    if options.feed not in SETS:
        raise OtherFeedError("it is X12, which has no list of carriers. Move it to inbox/events/ or inbox/costs/.")
    header = match_header(names, options.model_copy(update={"source": source}))

    tests: dict[str, None] = {}

    def rows() -> Iterator[tuple[int, Fields]]:
        for kind, segments in envelope.transaction_sets():
            kinds[kind] += 1
            is_left_out = envelope.test and source.load_test_files is False
            for line, fields in read_set(segments, envelope.warn) if kind == wanted else ():
                yield line, {**fields, FLAW: FILTERED} if is_left_out else fields
            if kind == wanted and envelope.test and source.load_test_files is None:
                tests[f"interchange {envelope.test} has T in ISA15"] = None

    form = {"format": f"X12 {wanted}", "encoding": text.encoding}
    grid = keyed_grid(rows(), header, text.path, scratch, form, "segment")
    others = "; ".join(f"{shown(kind)}, {BELONGS.get(kind, 'which is not read')}" for kind in kinds if kind != wanted)
    if others and not kinds[wanted]:
        raise OtherFeedError(f"it has no X12 {wanted}, only {others[:300]}.")
    if kinds.keys() & BELONGS.keys() - {wanted}:
        header.warnings.append(f"only its X12 {wanted} was read. It also has {others[:300]}. Put a copy there.")
    header.warnings.extend(envelope.warnings.values())
    return replace(grid, doubts=(Doubt(kind="test_file", examples=tuple(tests)[:MOST_EXAMPLES]),) if tests else ())
