"""A calendar month in the business time zone, which is also a period of the ledger."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from waybill.core.errors import UsageError

BEGINNING = date(1900, 1, 1)
"""The first month to be signed off covers every day since."""


@dataclass(frozen=True, order=True)
class Month:
    first_day: date

    @classmethod
    def parse(cls, text: "str | Month") -> Self:
        match = re.fullmatch(r"((?:19|2[0-9])[0-9]{2})-(0[1-9]|1[0-2])", str(text).strip())
        if not match:
            raise UsageError(f'"{text}" is not a month. Write one such as 2026-03.')
        return cls(date(int(match[1]), int(match[2]), 1))

    @classmethod
    def of(cls, day: date) -> Self:
        return cls(day.replace(day=1))

    @property
    def next(self) -> Self:
        return self.of(self.first_day + timedelta(days=31))

    @property
    def previous(self) -> Self:
        return self.of(self.first_day - timedelta(days=1))

    @property
    def last_day(self) -> date:
        return self.next.first_day - timedelta(days=1)

    @property
    def days(self) -> list[date]:
        return [self.first_day + timedelta(days=number) for number in range(self.last_day.day)]

    @property
    def name(self) -> str:
        return f"{calendar.month_name[self.first_day.month]} {self.first_day.year}"

    def __str__(self) -> str:
        return f"{self.first_day:%Y-%m}"
