"""Split X12 into segments, and check the envelopes around its transaction sets."""

import re
from collections.abc import Callable, Iterator

from waybill.core.errors import FileRefusedError
from waybill.core.wording import size
from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import BLANKS, DAMAGE, Text
from waybill.landing.formats.wording import shown

Segment = tuple[int, list[str]]
"""Its number in the file, and its elements without their padding. The first is its tag, and absent ones are blank."""
Warn = Callable[[str, str], None]
"""Takes a kind of warning and its text. Only the first of a kind is kept."""

STARTS_AN_INTERCHANGE = re.compile(r"ISA([^\w\s]|[\t\x1c-\x1f])(?:\d\d| *)\1")
ISA_CHARACTERS = 400
ABSENT = [""] * 16
PADDING = BLANKS + DAMAGE
CLOSERS = {"SE": "segments", "GE": "transaction sets", "IEA": "groups"}


class Envelope:
    def __init__(self, text: Text) -> None:
        self._segments = _segments(text.pieces())
        self._name = ""
        self.warnings: dict[str, str] = {}
        self.test: str | None = None
        """While an interchange that is flagged as a test is being read, its name."""

    def warn(self, kind: str, text: str) -> None:
        self.warnings.setdefault(kind, f"in interchange {self._name}, {text}")

    def transaction_sets(self) -> Iterator[tuple[str, Iterator[Segment]]]:
        """Each set's kind, and the segments between its ST and SE."""
        groups = sets = 0
        for number, segment in self._segments:
            tag = segment[0]
            if tag == "ST":
                sets += 1
                body = self._body(number)
                yield segment[1], body
                for _ in body:
                    pass
            elif tag == "ISA":
                groups = sets = 0
                self._name = f"{shown(segment[13])} of {shown(iso_day(segment[9]))}"
                self.test = self._name if segment[15].upper() == "T" else None
            elif tag == "GS":
                groups, sets = groups + 1, 0
            elif tag in ("GE", "IEA"):
                self._check_count(number, segment, sets if tag == "GE" else groups)
            elif tag not in ("TA1", "ISB", "ISE"):
                raise _broken(f"segment {number}, {shown(tag)}, is outside any transaction set")

    def _body(self, start: int) -> Iterator[Segment]:
        for number, segment in self._segments:
            if segment[0] == "SE":
                self._check_count(number, segment, number - start + 1)
                return
            if segment[0] in ("ST", "GS", "GE", "ISA", "IEA"):
                break
            yield number, segment
        raise _broken(f"the transaction set that starts at segment {start} has no SE to end it")

    def _check_count(self, number: int, segment: list[str], count: int) -> None:
        """Senders often miscount. What is there is whole and is read, so only a count that is too high is news."""
        tag, stated = segment[:2]
        if re.fullmatch(r"[0-9]{1,10}", stated) and int(stated) > count:
            self.warn(
                tag,
                f"a control count is wrong: {tag} at segment {number} counts {shown(stated)} {CLOSERS[tag]}, "
                f"but there are {count:,}. Ask the sender whether anything is missing.",
            )


def _segments(pieces: Iterator[str]) -> Iterator[Segment]:
    """Each interchange states its own separators. Line breaks are padding, unless they end the segments."""
    text, start, number = "", 0, 0
    while True:
        text, start = text[start:].lstrip(PADDING), 0
        while len(text) < ISA_CHARACTERS and (piece := next(pieces, None)) is not None:
            text = (text + piece).lstrip(PADDING)
        if not text:
            return
        divider, ender = _separators(text[:ISA_CHARACTERS], number)
        first, tag = number + 1, ""
        while tag != "IEA":
            end = text.find(ender, start)
            if end < 0:
                if len(text) - start > limits.SEGMENT_BYTES:
                    limit = size(limits.SEGMENT_BYTES)
                    raise FileRefusedError(f"segment {number + 1} is longer than the limit of {limit}.")
                piece = next(pieces, None)
                if piece is None and not re.match(rf"\s*IEA{re.escape(divider)}", text[start:]):
                    raise _broken(f"the interchange that starts at segment {first} has no IEA to end it")
                text, start = text[start:] + (ender if piece is None else piece), 0
                continue
            segment, start = text[start:end].replace("\n", "").strip(" \t"), end + 1
            if segment:
                elements = segment.split(divider, 40)
                number, tag = number + 1, elements[0]
                if tag == "ISA" and number > first:
                    raise _broken(f"the interchange that starts at segment {first} has no IEA to end it")
                yield number, ([element.strip() for element in elements] if " " in segment else elements) + ABSENT


def _separators(start: str, number: int) -> tuple[str, str]:
    """What divides elements, and what ends segments: the character after the sixteenth element."""
    opening = STARTS_AN_INTERCHANGE.match(start.replace("\n", ""))
    if not opening:
        raise _broken(f"after segment {number} comes {shown(start)}, which starts no interchange")
    # A file that was wrapped at a fixed width may have a line break just before the true ending.
    ending = re.match(r"\n?[^\n][ \t]*(?:\n?([^\w\s])|(.))", "".join(start.split(opening[1], 16)[16:]), re.S)
    ender = ending and (ending[1] or ending[2])
    if not ender or ender.isalnum() or ender in (" ", opening[1]):
        raise _broken(f"the ISA at segment {number + 1} doesn't have its sixteen elements and an ending")
    return opening[1], ender


def _broken(cause: str) -> FileRefusedError:
    return FileRefusedError(f"its X12 is damaged or cut short: {cause}. Ask for the file again.")


def iso_day(text: str) -> str:
    """CCYYMMDD, or the YYMMDD of old versions. Anything else is marked, so that it is never read another way."""
    if len(text) in (6, 8) and text.isdigit():
        return f"{text[:-6] or ('20' if text < '69' else '19')}{text[-6:-4]}-{text[-4:-2]}-{text[-2:]}"
    return text and f"{text}?"
