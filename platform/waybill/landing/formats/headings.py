"""The rows above a table's header: the values that a source's `heading` finds there, and amounts that nothing books."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from waybill.core.doubts import Doubt
from waybill.core.errors import FileRefusedError
from waybill.core.wording import money
from waybill.landing.formats.containers.text import BLANKS
from waybill.landing.formats.contract import NOT_OF_EACH_ROW, ReadOptions
from waybill.landing.formats.tables.records import Record
from waybill.landing.formats.values.amounts import CURRENCIES, parse_amount
from waybill.landing.formats.wording import remedy, shown

SEARCHED_CHARACTERS = 1_000
UNIT = f"(?:[$€£¥]|(?<![A-Za-z])(?:{'|'.join(sorted(CURRENCIES))})(?![A-Za-z]))"
WHOLE = r"(?<![\w.,/:-])-?[$€£¥]?(?:\d{1,3}(?:[.,'\xa0]\d{3})+|\d+)"
NO_MEASURE = r"(?![\w/:%]|[.,-]\d| ?(?i:%|(?:kgs?|lbs?|km|cbm|m3|h|uhr|[ap]m)\b))"
WITH_CENTS = re.compile(rf"{WHOLE}[.,]\d\d(?:-(?!\d))?{NO_MEASURE}")
WITH_A_UNIT = re.compile(rf"{UNIT} ?(-?\d{{1,7}}(?:[.,]\d+)*){NO_MEASURE}|({WHOLE}(?:[.,]\d+)?) ?{UNIT}")
SHORT_NUMBER = re.compile(r"-?\d+\.\d")
"""A sheet's 1.50 is stored as 1.5."""
NOT_A_CHARGE = re.compile(r"\b(version|weight|gewicht|poids|volume|exchange rate|kurs|time|page)\b", re.I)
A_SUM = re.compile(r"total|\bsum|gesamt|\bdue\b|balance", re.I)
WORDS = re.compile(r"[^\W\d_]{2,}(?: [^\W\d_]+)*")
LAST_NUMBER = r".*?(-?[$€£¥]?\d[\d.,']*-?)\D*$"


class Stated(NamedTuple):
    """An amount in the heading."""

    line: int
    text: str
    """Its whole row."""
    amount: Decimal

    @property
    def label(self) -> str:
        return str(max(WORDS.findall(re.sub(UNIT, "", self.text)), key=len, default=""))


@dataclass(frozen=True)
class Heading:
    rows: tuple[Record, ...] = ()
    delimiter: str = ","

    def constants(self, options: ReadOptions) -> dict[str, str]:
        """For each column that `heading` names."""
        return {key: self._value(key, options) for key in options.source.heading if key not in NOT_OF_EACH_ROW}

    def total(self, options: ReadOptions) -> Decimal | None:
        if "invoice_total" not in options.source.heading:
            return None
        return _stated_amount(self._value("invoice_total", options), "invoice_total", options)

    def charges(self, options: ReadOptions) -> list[Stated]:
        """Those that `heading.amount` finds, one to a row."""
        pattern = options.source.heading.get("amount")
        return [
            Stated(row.line, _spaced(row), _stated_amount(text, "amount", options))
            for row in self.rows
            if pattern and (text := Heading((row,), self.delimiter)._find(pattern, in_cells=False))
        ]

    def check_is_repeated(self, other: "Heading", line: int, options: ReadOptions) -> None:
        """The rows of a second invoice must not take the first one's number."""
        for key, pattern in options.source.heading.items():
            if (value := other._find(pattern)) and value != self._find(pattern):
                raise FileRefusedError(
                    f"line {line} starts another table, whose heading gives {key} as {shown(value)}. "
                    "Send each table as a file."
                )

    def doubts(self, total: Decimal, subtotals: Collection[Decimal], options: ReadOptions) -> Iterator[Doubt]:
        """`total` is that of the invoice's lines."""
        if options.source.ignore_heading or "invoice_total" in options.source.heading:
            return
        read = {charge.line for charge in self.charges(options)}
        values = " ".join(self.constants(options).values())
        sums = {round(abs(amount), 2) for amount in (total, *subtotals, Decimal())}
        left = [each for each in self._amounts(options, values) if each.line not in read]
        left = [each for each in left if round(abs(each.amount), 2) not in sums]
        charges = [each for each in left if not A_SUM.search(each.text)]
        extra = sum((each.amount for each in charges), Decimal())
        if not left or (charges == left and round(extra, 2) == round(total, 2)):
            return
        yield Doubt(
            kind="amounts_in_heading",
            examples=tuple(
                dict.fromkeys(
                    f"line {each.line} says {shown(each.text)}, and the lines add up to {money(total)}" for each in left
                )
            ),
            stake=abs(extra) or max(abs(each.amount - total) for each in left),
            details={"labels": [each.label for each in charges if self._can_be_booked(each, options)]},
        )

    def _can_be_booked(self, stated: Stated, options: ReadOptions) -> bool:
        """Whether a pattern for its label would find just that amount."""
        pattern = pattern_for_charges([stated.label])
        rows = [row for row in self.rows if stated.label and re.search(pattern, _spaced(row))]
        found = Heading(tuple(rows))._find(pattern, in_cells=False)
        return len(rows) == 1 and _amount(found or "", options) == stated.amount

    def _amounts(self, options: ReadOptions, read: str) -> Iterator[Stated]:
        for row in self.rows:
            text, cells = _spaced(row), _cells(row)
            if NOT_A_CHARGE.search(text) and not re.search(UNIT, text):
                continue
            found = WITH_CENTS.findall(text) or ["".join(groups) for groups in WITH_A_UNIT.findall(text)]
            for number in found or filter(SHORT_NUMBER.fullmatch, cells):
                if number not in read and (amount := _amount(re.sub("[$€£¥]", "", number), options)):
                    yield Stated(row.line, text, amount)

    def _value(self, key: str, options: ReadOptions) -> str:
        if value := self._find(options.source.heading[key]):
            return value
        start = f"starts with {shown(_spaced(self.rows[0]))}" if self.rows else "is empty"
        raise FileRefusedError(
            f"heading.{key} finds nothing in the text above its header, which {start}. "
            + remedy(f"heading.{key}", options)
        )

    def _find(self, pattern: str, in_cells: bool = True) -> str | None:
        """The first group that has any text, or else the whole match: in a cell, in the rows, or in them as written."""
        texts = [cell for row in self.rows for cell in _cells(row) if in_cells]
        texts.append("\n".join(map(_spaced, self.rows)))
        written = (self.delimiter.join(row.cells).rstrip(self.delimiter)[:SEARCHED_CHARACTERS] for row in self.rows)
        texts.append("\n".join(written))
        for match in filter(None, (re.search(pattern, text, re.M) for text in texts)):
            if value := next(filter(None, match.groups() or [match[0]]), "").strip(BLANKS):
                return value
        return None


def pattern_for_charges(labels: Collection[str]) -> str:
    """A `heading.amount` for the rows that have one of these labels, which are only letters and spaces."""
    return f"(?:{'|'.join(labels)}){LAST_NUMBER}"


def _cells(row: Record) -> list[str]:
    return [text[:SEARCHED_CHARACTERS] for cell in row.cells if (text := cell.strip(BLANKS))]


def _spaced(row: Record) -> str:
    return " ".join(_cells(row))[:SEARCHED_CHARACTERS]


def _amount(text: str, options: ReadOptions) -> Decimal | None:
    """Money has no third decimal, so where both marks fit, it is the whole number."""
    point, comma, _ = parse_amount(text, options.currency, is_charge=True)
    if point is None or comma is None:
        return comma if point is None else point
    return {".": point, ",": comma}.get(options.source.decimal or "", max(point, comma, key=abs))


def _stated_amount(text: str, key: str, options: ReadOptions) -> Decimal:
    if (amount := _amount(text, options)) is None:
        raise FileRefusedError(
            f"heading.{key} finds {shown(text)}, which is not an amount. {remedy(f'heading.{key}', options)}"
        )
    return amount
