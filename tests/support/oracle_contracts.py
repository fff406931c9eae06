"""Prices, conversions and periods from the rows of reference files, in plain Python with exact fractions."""

import math
from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from waybill.trials.synthetic.histories import ChargeRow, PeriodRow, PriceRow, RateRow, ZoneRow

HOME = "USD"
PLACES = {"USD": 2, "EUR": 2, "JPY": 0}
OLDEST_RATE = timedelta(7)

_EDITION_OF = {
    PriceRow: lambda row: (row.carrier_id, row.service),
    ZoneRow: lambda row: (row.carrier_id, row.origin_from, row.origin_to),
    ChargeRow: lambda row: (row.carrier_id, row.service, row.charge_code),
}


class Money(NamedTuple):
    amount: Decimal | None
    currency: str | None
    booked: Decimal | None
    """In the home's currency. None for want of a rate."""


def rounded(number, places=4):
    """A half goes away from zero."""
    units = math.floor(abs(Fraction(number)) * 10**places + Fraction(1, 2))
    return Decimal(units if number > 0 else -units).scaleb(-places)


def _is_within(postcode, first, last):
    return first is None or bool(postcode and postcode[: len(first)] >= first and postcode[: len(last)] <= last)


def _base_price(bands, event):
    """None past the last band, unless that has steps."""
    last, weight = max(bands, key=lambda row: row.up_to_weight), Fraction(event.weight_kg)
    if event.volume_cm3 and last.volume_divisor:
        weight = max(weight, Fraction(event.volume_cm3) / Fraction(last.volume_divisor))
    if fitting := [row for row in bands if weight <= row.up_to_weight]:
        return min(fitting, key=lambda row: row.up_to_weight).price
    if last.step_weight:
        return (
            last.price
            + math.ceil((weight - Fraction(last.up_to_weight)) / Fraction(last.step_weight)) * last.step_price
        )
    return None


class Contracts:
    def __init__(self, files):
        """`files` has the rows of each, in landing order."""
        self._editions, self._rates, periods, givers = defaultdict(dict), {}, {}, {}
        for file, rows in files.items():
            own = defaultdict(list)
            for row in rows:
                if isinstance(row, RateRow):
                    self._rates[row.currency, row.date] = Fraction(row.rate)
                    givers[row.currency, row.date] = file
                elif isinstance(row, PeriodRow):
                    periods[row.period] = row
                else:
                    own[type(row), _EDITION_OF[type(row)](row), row.valid_from or date.min].append(row)
                    givers[file] = file
            for (kind, of, start), edition in own.items():
                self._editions[kind, of][start] = edition
        self._periods = sorted(periods.values(), key=lambda row: row.start_date)
        self.files = set(givers.values())
        """The tariffs, and the files of rates that give one."""

    def period(self, day):
        """None after the calendar's end."""
        if self._periods and day >= self._periods[0].start_date:
            return next((row for row in self._periods if day <= row.end_date), None)
        first = day.replace(day=1)
        after = min([(first + timedelta(31)).replace(day=1), *(row.start_date for row in self._periods)])
        return PeriodRow(f"{day:%Y-%m}", first, after - timedelta(1))

    def period_named(self, name):
        own = [row for row in self._periods if row.period == name]
        return own[0] if own else self.period(date.fromisoformat(f"{name}-01"))

    def rate(self, currency, day, oldest=OLDEST_RATE):
        days = [each for code, each in self._rates if code == currency and timedelta(0) <= day - each <= oldest]
        return 1 if currency == HOME else self._rates[currency, max(days)] if days else None

    def money(self, amount, currency, day):
        """Zero needs no rate."""
        if not amount:
            return Money(amount, None if amount is None else HOME, amount)
        rate = self.rate(currency := currency or HOME, day)
        return Money(amount, currency, rate and rounded(Fraction(amount) * rate))

    def _standing(self, kind, carrier_id, day):
        """The carrier's rows in the editions of that day."""
        rows = []
        for (each, of), editions in self._editions.items():
            if (each, of[0]) == (kind, carrier_id) and (starts := [start for start in editions if start <= day]):
                rows += editions[max(starts)]
        return rows

    def zone(self, event, day):
        fitting = [
            row
            for row in self._standing(ZoneRow, event.carrier_id, day)
            if _is_within(event.from_postcode, row.origin_from, row.origin_to)
            and _is_within(event.to_postcode, row.destination_from, row.destination_to)
        ]
        fitting.sort(key=lambda row: (len(row.destination_from or ""), len(row.origin_from or "")))
        return event.zone or (fitting[-1].zone if fitting else None)

    def price(self, event, day):
        """By the most specific rows that cover the parcel. It has no amount where none do."""
        rows = self._standing(PriceRow, event.carrier_id, day) if (event.weight_kg or 0) > 0 else []
        for of in product((event.service or "", None), (self.zone(event, day) or "", None)):
            bands = [row for row in rows if (row.service, row.zone) == of]
            if total := bands and _base_price(bands, event):
                currency = bands[0].currency or HOME
                for row in self._charges(event, day):
                    extra = {"add": row.value, "percent": total * row.value / 100, "minimum": max(row.value - total, 0)}
                    total += rounded(extra[row.kind], PLACES[currency])
                return self.money(total, currency, day)
        return Money(None, None, None)

    def _charges(self, event, day):
        rows = [row for row in self._standing(ChargeRow, event.carrier_id, day) if row.service in (None, event.service)]
        by_code = {row.charge_code: row for row in sorted(rows, key=lambda row: bool(row.service))}
        applying = (row for row in by_code.values() if not row.only_if or getattr(event, row.only_if))
        return sorted(applying, key=lambda row: row.position)
