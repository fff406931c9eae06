"""Read X12: shipment statuses (214) as events, and freight invoices (210, and 110 for air) as costs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from waybill.landing.formats.containers.text import Text
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.edi.interchanges import OtherFeedError, Row, edi_grid
from waybill.landing.formats.edi.x12 import invoices, statuses
from waybill.landing.formats.edi.x12.envelope import STARTS_AN_INTERCHANGE, Envelope
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.wording import shown

SETS = {
    "events": (("214",), statuses.NAMES, statuses.events),
    "costs": (("210", "110"), invoices.NAMES, invoices.charges),
}
BELONGS = {
    "214": "shipment statuses, which go in inbox/events/",
    **dict.fromkeys(("210", "110"), "invoices, which go in inbox/costs/"),
}


def is_x12(text: Text) -> bool:
    return bool(STARTS_AN_INTERCHANGE.match(text.head))


def read_x12(text: Text, options: ReadOptions, scratch: Path) -> Grid:
    if options.feed not in SETS:
        raise OtherFeedError("it is X12, which has no list of carriers. Move it to inbox/events/ or inbox/costs/.")
    wanted, names, read_set = SETS[options.feed]
    envelope, kinds = Envelope(text), set[str]()

    def rows() -> Iterator[Row]:
        for kind, segments in envelope.transaction_sets():
            kinds.add(kind)
            flag = envelope.test and f"interchange {envelope.test} has T in ISA15"
            for line, fields in read_set(segments, envelope.warn) if kind in wanted else ():
                yield line, fields, flag

    grid = edi_grid(rows(), names, text, options, scratch)
    read, unread = " and ".join(kind for kind in wanted if kind in kinds), sorted(kinds.difference(wanted))
    others = "; ".join(f"{shown(kind)}, {BELONGS.get(kind, 'which is not read')}" for kind in unread)[:300]
    if others and not read:
        raise OtherFeedError(f"it has no X12 {' or '.join(wanted)}, only {others}.")
    if BELONGS.keys() & unread:
        grid.header.warnings.append(f"only its X12 {read} was read. It also has {others}. Put a copy there.")
    grid.header.warnings.extend(envelope.warnings.values())
    return replace(grid, form={"format": f"X12 {read}".strip()} | grid.form)
