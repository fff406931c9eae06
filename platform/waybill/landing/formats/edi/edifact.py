"""Read EDIFACT IFTSTA: each STS is an event. Carriers differ in the qualifiers that they give its number and time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from waybill.core.errors import FileRefusedError
from waybill.core.wording import size
from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import BLANKS, DAMAGE, Text
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.edi.interchanges import OtherFeedError, Row, edi_grid
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.wording import shown

STARTS_AN_INTERCHANGE = re.compile(r"UNA[^\w]{6}\s*UNB|UNB\+")
NAMES = [
    *("shipment_id", "event_type", "event_timestamp", "carrier_id"),
    *("shipper_reference", "status_reason", "location"),
]
CARRIERS_NUMBERS = ("CW", "CN", "FF", "AAO", "SRN", "HWB", "AWB", "AAM", "BM", "AAS")
SHIPPERS_NUMBERS = ("CU", "CR", "DQ", "ON")
TIMES = ("334", "78", "9", "7", "35", "145", "178", "186", "11", "200", "50")
"""The qualifiers of a time at which something happened, the likeliest first. Estimates and deadlines are not here."""
SHORT_YEARS = ("101", "201", "202", "301", "302")
TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)? ?([-+]\d\d(?:\d\d)?|[A-Z]{1,4})?", re.A)
PADDING = re.compile(f"[{BLANKS}{DAMAGE}]+")


@dataclass(frozen=True)
class Segment:
    number: int
    elements: list[list[str]]

    def at(self, element: int, component: int = 0) -> str:
        parts = self.elements[element] if element < len(self.elements) else []
        return parts[component] if component < len(parts) else ""


@dataclass
class Group:
    """A message, one of its consignments, or one of their statuses."""

    start: Segment
    references: dict[str, str] = field(default_factory=dict)
    times: dict[str, str] = field(default_factory=dict)
    carrier: str = ""
    location: str = ""

    def add(self, segment: Segment) -> None:
        tag, qualifier = segment.at(0), segment.at(1)
        if tag == "RFF" and qualifier in (*CARRIERS_NUMBERS, *SHIPPERS_NUMBERS):
            self.references.setdefault(qualifier, segment.at(1, 1))
        elif tag == "DTM" and qualifier in TIMES:
            self.times.setdefault(qualifier, _time(segment.at(1, 1), segment.at(1, 2)))
        elif tag == "NAD" and qualifier == "CA":
            self.carrier = self.carrier or segment.at(2)
        elif tag == "LOC":
            self.location = self.location or segment.at(2)


def is_edifact(text: Text) -> bool:
    return bool(STARTS_AN_INTERCHANGE.match(text.head))


def read_edifact(text: Text, options: ReadOptions, scratch: Path) -> Grid:
    if options.feed != "events":
        raise OtherFeedError("it is EDIFACT, of which only IFTSTA is read, in inbox/events/. Give its source a reader.")
    kinds: set[str] = set()
    grid = edi_grid(_rows(_segments(text.pieces()), kinds), NAMES, text, options, scratch)
    others = ", ".join(map(shown, sorted(kinds - {"IFTSTA", "CONTRL"})))[:300]
    if others and "IFTSTA" not in kinds:
        raise FileRefusedError(f"it has no EDIFACT IFTSTA, only {others}. Give its source a reader.")
    if others:
        grid.header.warnings.append(f"only its EDIFACT IFTSTA was read. It also has {others}.")
    return replace(grid, form={"format": "EDIFACT IFTSTA"} | grid.form)


def _rows(segments: Iterator[Segment], kinds: set[str]) -> Iterator[Row]:
    interchange = None
    for segment in segments:
        tag = segment.at(0)
        if (tag == "UNB") != (interchange is None):
            cause = "starts an interchange within another" if interchange else "is outside any interchange"
            raise _broken(f"segment {segment.number}, {shown(tag)}, {cause}")
        if interchange is None or tag == "UNZ":
            interchange = None if interchange else segment
        elif tag == "UNH":
            kinds.add(kind := segment.at(2).upper())
            flag = f"interchange {shown(interchange.at(5))} has 1 in UNB11" if interchange.at(11) == "1" else None
            rows = _events(segment, _body(segment, segments), interchange)
            yield from ((line, fields, flag) for line, fields in rows if kind == "IFTSTA")
        elif tag not in ("UNG", "UNE"):
            raise _broken(f"segment {segment.number}, {shown(tag)}, is outside any message")
    if interchange:
        raise _broken(f"the interchange that starts at segment {interchange.number} has no UNZ to end it")


def _body(start: Segment, segments: Iterator[Segment]) -> Iterator[Segment]:
    """With its UNT."""
    for segment in segments:
        if segment.at(0) in ("UNH", "UNE", "UNZ", "UNB"):
            break
        yield segment
        if segment.at(0) == "UNT":
            return
    raise _broken(f"the message that starts at segment {start.number} has no UNT to end it")


def _events(start: Segment, body: Iterator[Segment], interchange: Segment) -> Iterator[tuple[int, dict[str, str]]]:
    message, sender = Group(start), interchange.at(2)
    consignment, status = None, None
    for segment in body:
        tag = segment.at(0)
        if status and tag in ("STS", "CNI", "UNT"):
            yield status.start.number, _event(status, consignment, message, sender)
            status = None
        if tag == "CNI":
            consignment = Group(segment)
        elif tag == "STS":
            status = Group(segment)
        elif tag == "BGM" and segment.at(1, 1) and segment.at(1, 1) == interchange.at(2, 1):
            sender = segment.at(1, 1)  # The sender is a mailbox, and its owner has lists of codes under its own name.
        else:
            (status or consignment or message).add(segment)


def _event(status: Group, consignment: Group | None, message: Group, sender: str) -> dict[str, str]:
    groups, codes = [group for group in (status, consignment, message) if group], status.start

    def reference(qualifiers: tuple[str, ...]) -> str:
        return next(filter(None, (group.references.get(each) for group in groups for each in qualifiers)), "")

    number = consignment.start.at(2) if consignment else ""
    return {
        "shipment_id": number or reference(CARRIERS_NUMBERS) or reference(SHIPPERS_NUMBERS),
        "event_type": codes.at(2) or codes.at(1, 1) or codes.at(1),
        "event_timestamp": next(filter(None, (group.times.get(each) for group in groups for each in TIMES)), ""),
        "carrier_id": next(filter(None, (group.carrier for group in groups)), sender),
        "shipper_reference": reference(SHIPPERS_NUMBERS),
        "status_reason": codes.at(3),
        "location": status.location,
    }


def _time(text: str, form: str) -> str:
    """Senders often name one form and write another, so the digits decide. Anything else is marked as unreadable."""
    match = TIME.fullmatch(f"20{text}" if form in SHORT_YEARS else text)
    if not match:
        return text and f"{text}?"
    year, month, day, hour, minute, second, zone = match.groups()
    return f"{year}-{month}-{day} {hour or '00'}:{minute or '00'}:{second or '00'}{zone or ''}"


def _segments(pieces: Iterator[str]) -> Iterator[Segment]:
    """A UNA names the separators until the next. Line breaks are padding, unless they end the segments."""
    text, start, number, has_ended = "", 0, 0, False
    syntax = Syntax(":+.? '")
    while True:
        start = padding.end() if (padding := PADDING.match(text, start)) else start
        if text.startswith("UNA", start) and len(text) >= start + 9:
            syntax, start = Syntax(text[start + 3 : start + 9]), start + 9
        elif not text.startswith("UNA", start) and (match := syntax.segment.match(text, start)):
            number, start = number + 1, match.end()
            yield Segment(number, syntax.split(match[1]))
        elif len(text) - start > limits.SEGMENT_BYTES:
            raise FileRefusedError(f"segment {number + 1} is longer than the limit of {size(limits.SEGMENT_BYTES)}.")
        elif has_ended:
            if text[start:]:
                raise _broken(f"it ends within segment {number + 1}")
            return
        else:
            piece = next(pieces, None)
            has_ended = piece is None
            last_ending = syntax.ender * text.startswith("UNZ", start)
            text, start = text[start:] + (last_ending if piece is None else piece), 0


class Syntax:
    def __init__(self, advice: str) -> None:
        self._component, self._element, _, self._release, _, self.ender = list(advice)
        marks = (self._component, self._element, self.ender)
        if len({*marks, self._release}) < 4 or any(mark.isalnum() for mark in marks):
            raise _broken(f"its UNA names the separators {shown(advice)}")
        component, element, ender = map(re.escape, marks)
        release = "" if self._release == " " else re.escape(self._release)
        released = f"{release}\\n?." if release else "(?!)"
        self.segment = re.compile(f"((?:[^{release}{ender}]++|{released})*+){ender}", re.S)
        self._token = re.compile(f"({released}|[{component}{element}])", re.S)

    def split(self, text: str) -> list[list[str]]:
        elements = [[""]]
        for index, token in enumerate(self._token.split(text.replace("\n", ""))):
            if index % 2 == 0 or len(token) > 1:
                elements[-1][-1] += token[index % 2 :]
            elif token == self._element:
                elements.append([""])
            else:
                elements[-1].append("")
        return [[part.strip() for part in parts] for parts in elements]


def _broken(cause: str) -> FileRefusedError:
    return FileRefusedError(f"its EDIFACT is damaged or cut short: {cause}. Ask for the file again.")
