"""X12 210 and 110: each charge of an invoice is a cost line."""

import re
from collections.abc import Iterator
from decimal import Decimal

from waybill.core.columns import X12_MARK, X12_OFFSET
from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits
from waybill.landing.formats.documents.keyed import Fields
from waybill.landing.formats.edi.x12.envelope import Segment, Warn, iso_day
from waybill.landing.formats.grid import FLAW
from waybill.landing.formats.wording import shown

NAMES = [
    *("carrier_id", "event_date", "amount", "shipment_id", "invoice_id", "charge_code", "currency"),
    *("invoice_date", "correction", X12_MARK, X12_OFFSET),
]
PARCEL_QUALIFIERS = ("CN", "2I", "AW")
"""The carrier's number, a tracking number, and an air waybill."""
REPLACING = ("RB", "PD", "CA")
"""A rebill, a past-due notice and a cancellation, which take the place of the invoice of that number."""
MARKS = (*REPLACING, "BD")
"""Those that the books act on. BD is a balance due. CO, a correction, is read like any invoice that comes again."""
AMOUNT = re.compile(r"[-+]?(?:\d{1,20}|\d{0,20}(\.)\d{1,6})", re.A)


class Loop:
    """The invoice's heading, or one LX loop. Its references may follow its charges."""

    def __init__(self) -> None:
        self.parcel = self.day = self.other_day = self.currency = ""
        self.charges: list[tuple[int, Decimal, str]] = []


def charges(segments: Iterator[Segment], warn: Warn) -> Iterator[tuple[int, Fields]]:
    invoice: dict[str, str] = {}
    heading = loop = Loop()
    start, total, stated, mark, has_charges = 0, Decimal(), "", "", False

    def lines() -> Iterator[tuple[int, Fields]]:
        parcel = loop.parcel if loop is not heading else ""
        shipment = parcel or heading.parcel or invoice.get("shipment_id", "")  # B303 is the shipper's number.
        day = iso_day(loop.day or heading.day or loop.other_day) or invoice.get("invoice_date", "")
        for line, amount, code in loop.charges:
            own: dict[str, str | bytes] = {"amount": f"{amount:f}".encode(), "charge_code": code}
            own |= {"currency": invoice.get("currency") or loop.currency}
            if mark in MARKS:
                own |= {X12_MARK: mark, X12_OFFSET: b"%d" % (line - start)}
            yield line, {**invoice, **own, "shipment_id": shipment, "event_date": day}

    for number, segment in segments:
        tag, start = segment[0], start or number
        if tag == "B3":
            invoice |= {"invoice_id": segment[2], "shipment_id": segment[3], "invoice_date": iso_day(segment[6])}
            invoice |= {"correction": segment[8], "carrier_id": segment[11]}
            stated, mark = segment[7], segment[8].upper()
            if mark not in ("", "CO", *MARKS):
                invoice[FLAW] = f"the invoice is marked as changed, with {shown(mark)} in B308"
            elif mark == "CA" and not segment[2]:
                invoice[FLAW] = "the invoice is marked as cancelled, but has no number in B302"
        elif tag == "C3":
            invoice["currency"] = segment[1]
        elif tag == "LX":
            yield from lines()
            loop = Loop()
        elif tag in ("N9", "L11"):
            qualifier, reference, day = (*segment[1:3], segment[4]) if tag == "N9" else (segment[2], segment[1], "")
            if qualifier in PARCEL_QUALIFIERS and not loop.parcel:
                loop.parcel, loop.day = reference, day or loop.day
            elif loop is not heading:
                loop.other_day = loop.other_day or day
        elif tag == "G62" and segment[1] in ("86", "11"):
            loop.day = segment[2] if segment[1] == "86" else loop.day or segment[2]
        elif tag == "P1" and segment[2]:  # Air freight's pickup.
            loop.day = segment[2]
        elif tag == "L1" and segment[4]:
            loop.currency = loop.currency or segment[20]
            loop.charges.append((number, amount := _amount(segment[4], number), segment[8]))
            total, has_charges = total + amount, True
            if len(loop.charges) > limits.LOOP_CHARGES:
                limit = f"{limits.LOOP_CHARGES:,}"
                raise FileRefusedError(f"at segment {number}, one loop has more charges than the limit of {limit}.")
        elif tag == "L3":
            stated = stated or segment[5]
    if mark in REPLACING and not has_charges:
        # It still takes the invoice's place, and needs a row to say so.
        loop.charges.append((start, Decimal(), ""))
    yield from lines()
    if mark != "CA" and (not stated or total != _amount(stated, start)):
        raise FileRefusedError(
            f"the charges of invoice {shown(invoice.get('invoice_id', ''))} at segment {start} add up to {total:.2f}, "
            f"but its total is {f'{_amount(stated, start):.2f}' if stated else 'missing'}. Ask for it to be corrected."
        )


def _amount(text: str, number: int) -> Decimal:
    """Two decimals are implied, though some senders write the point."""
    match = AMOUNT.fullmatch(text)
    if not match:
        raise FileRefusedError(f"{shown(text)} at segment {number} is not an amount. Ask for the file again.")
    return Decimal(text) if match[1] else Decimal(text).scaleb(-2)
