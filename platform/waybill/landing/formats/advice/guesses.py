"""Guess which of a file's columns is which of a feed's, from its name and from its values."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import time

from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.lookalikes import TIME_OF_DAY
from waybill.landing.formats.names import CLOCK, CURRENCY, ZONE, leaf_key
from waybill.landing.formats.values.amounts import CURRENCIES, NO_AMOUNT, SIGNS, parse_amount
from waybill.landing.formats.values.plain import FLAGS
from waybill.landing.formats.values.times import parse_time, zone_named

Samples = Mapping[str, Sequence[str]]
"""The values in each column's first rows, without the blanks. It is empty for a file that has no rows."""

SHARE = 0.7
"""Of a column's values, this many must be of its sort."""
NOT_YET = r"estimat|expect|^eta|eta$|promis|due|schedul|commit|plann|guarant|birth"
AN_ID = re.compile(r"(?=.*\d)[\w#/+.' -]{1,40}")
A_TRACKING_NUMBER = re.compile(r"(?=.*\d{6})[A-Z0-9]{10,34}")
A_WRITTEN_DATE = re.compile(r"\d[-/.]\w+[-/.]\d|[a-z]{3}|^20\d{6}(\d{4,6})?$", re.I)


def is_a_time(text: str) -> bool:
    return any(parse_time(text))


def is_a_written_time(text: str) -> bool:
    """A bare number could be Excel's days or Unix time, or as well a postcode or an id."""
    return bool(A_WRITTEN_DATE.search(text)) and is_a_time(text)


def is_a_date_alone(text: str) -> bool:
    return is_a_time(text) and all(moment.wall.time() == time() for moment in parse_time(text) if moment)


def is_an_id(text: str) -> bool:
    return bool(AN_ID.fullmatch(text)) and not (re.search("[-/.]", text) and is_a_time(text))


def is_a_label(text: str) -> bool:
    return not (is_a_written_time(text) or A_TRACKING_NUMBER.fullmatch(text) or "://" in text or ":" in text[1:3])


def is_an_amount(text: str) -> bool:
    number = re.sub(r"^[^-+(\d]{1,4}|[^-)\d]{1,4}$", "", text)
    return text.upper() in NO_AMOUNT or any(value is not None for value in parse_amount(number, "", True)[:2])


@dataclass(frozen=True)
class Role:
    hints: tuple[str, ...]
    """Patterns for the names that carriers give the column, the likeliest first."""
    test: Callable[[str], object] = is_a_label
    unless: str = "(?!)"
    """Names that fit a hint, and are something else."""
    unmistakable: Callable[[str], object] | None = None
    """A test that is enough without a name, if just one column passes it."""
    is_the_records_own: bool = False
    """In a document, a field of the shipment around the scan won't do."""
    needs_certainty: bool = False
    """Whether to choose none where several fit equally well."""


def _time(*hints: str, unless: str = NOT_YET, is_the_records_own: bool = True) -> Role:
    return Role(hints, is_a_time, unless, is_a_written_time, is_the_records_own, needs_certainty=True)


# Columns choose in this order.
ROLES = {
    "timezone": Role((ZONE.pattern,), zone_named, is_the_records_own=True),
    "updated_at": Role(("updated", "modified", "recorded"), is_a_time, is_the_records_own=True),
    "event_timestamp": _time(
        "(scan|event|status|checkpoint|activity).*(time|date)|occurred|happened",
        "timestamp|datetime",
        "time$|date|datum|zeit",
        unless=f"{NOT_YET}|^object|order",
    ),
    "event_date": _time(
        "ship(ment|ping)?date", "(service|pickup|transaction)date", "date|datum", is_the_records_own=False
    ),
    "effective_start": Role(("effective", "validfrom"), is_a_time),
    "currency": Role((CURRENCY.pattern,), lambda text: text.upper() in CURRENCIES | SIGNS.keys(), "customs|declared"),
    "invoice_id": Role(("invoice(no|nr|num|id|#|$)", "rechnung"), is_an_id),
    "charge_code": Role(("charge(code|type)", "chargedesc")),
    "shipment_id": Role(
        (
            "tracking(no|nr|num|code|id$|#|$)",
            "(shipment|parcel|package|article)(no|nr|num|id|#|$)",
            "waybill|airwaybill|awb|consignment|sendung|barcode|^pro(no|num|#|$)|parcel|^tracking",
        ),
        is_an_id,
        "url|link|prefix|count|weight|return|original|master|lead",
        A_TRACKING_NUMBER.fullmatch,
        needs_certainty=True,
    ),
    "event_type": Role(
        (
            "^(status|tag)$",
            "(status|event|scan|type|activity)(code|type)$",
            "status|event|scan",
            "^(code|type|desc.*)$",
        ),
        unless="(location|city|state|country|zip|postal|reason|id$|time|date)",
        is_the_records_own=True,
    ),
    "carrier_name": Role(("name",)),
    "carrier_id": Role(
        ("^carrier(id|code|name)?$", "scac|^slug$", "carrier|vendor|courier"),
        unless="service|status|ref|account|detail|facility",
    ),
    "hub_id": Role(("(hub|depot|facility)(id|code|no)?$", "hub|depot|facility"), is_the_records_own=True),
    "service_level": Role(("service",)),
    "is_void": Role(("void",), lambda text: text.lower() in FLAGS),
}
CARRIERS_OWN_ID = Role(("^carrier(id|code)?$", "scac", "^(code|id)$"), str)
DATE = Role(ROLES["event_timestamp"].hints[::2], is_a_date_alone, f"{NOT_YET}|updat", None, True)
TIME = Role((CLOCK.pattern,), TIME_OF_DAY.fullmatch, f"{NOT_YET}|date|transit|^gmt", None, True)


@dataclass
class Guesser:
    free: list[str]
    """The columns that nothing has taken."""
    samples: Samples
    prefix: str
    """What the names of a record's own fields start with."""
    options: ReadOptions

    def passes(self, name: str, test: Callable[[str], object]) -> bool:
        values = self.samples.get(name, ())
        return not self.samples or (bool(values) and sum(map(bool, map(test, values))) >= SHARE * len(values))

    def candidates(self, role: Role) -> list[str]:
        """Those that fit best. A record's own fields come before those around it."""
        names = [name for name in self.free if not re.search(role.unless, leaf_key(name))]
        own = [name for name in names if name.startswith(self.prefix)]
        for pool in [own] if role.is_the_records_own else [own, names]:
            for hint in role.hints:
                if found := [name for name in pool if re.search(hint, leaf_key(name)) and self.passes(name, role.test)]:
                    return [name for name in found if name.count(".") == min(each.count(".") for each in found)]
        pool = own if role.is_the_records_own else names
        return [name for name in pool if role.unmistakable and self.samples and self.passes(name, role.unmistakable)]

    def choose(self, column: str) -> tuple[str | None, list[str]]:
        """The column that it is, if that can be told, and all that it could be."""
        role = CARRIERS_OWN_ID if (column, self.options.feed) == ("carrier_id", "carriers") else ROLES[column]
        found = self.candidates(role)
        if not found or (role.needs_certainty and len({tuple(self.samples.get(n, [n])) for n in found}) > 1):
            return None, found
        self.free.remove(found[0])
        return found[0], found

    def date_and_time(self) -> tuple[str, str] | None:
        """The two columns that make an event's time, where no one column has it."""
        whole = self.candidates(ROLES["event_timestamp"])
        if any(re.search("timestamp|datetime", leaf_key(name)) for name in whole) and not self.samples:
            return None
        if self.samples and not all(self.passes(name, is_a_date_alone) for name in whole):
            return None
        clocks = self.candidates(TIME)
        days = [name for name in self.candidates(DATE) if name not in clocks]
        if len(days) != 1 or len(clocks) != 1:
            return None
        self.free = [name for name in self.free if name not in (*days, *clocks)]
        return days[0], clocks[0]
