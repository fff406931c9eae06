"""The periods of the ledger: the company's fiscal ones, and calendar months before them.

They are the rows of finance.calendar. A name is the user's text, so only dates put periods in order.
"""

import re
from calendar import month_name
from dataclasses import dataclass, field
from datetime import date, timedelta

from waybill.core.errors import UsageError
from waybill.core.wording import command, listed
from waybill.warehouse import Warehouse

BEGINNING = date(1900, 1, 1)
"""The first period to be signed off covers every day since."""
DAY = timedelta(days=1)
NOTICE = timedelta(days=60)
"""Of the calendar's end."""


@dataclass(frozen=True, order=True)
class Period:
    name: str = field(compare=False)
    first_day: date
    last_day: date
    is_fiscal: bool = field(default=False, compare=False)

    @property
    def days(self) -> list[date]:
        return [self.first_day + number * DAY for number in range((self.last_day - self.first_day).days + 1)]

    @property
    def noun(self) -> str:
        return "period" if self.is_fiscal else "month"

    @property
    def is_whole_month(self) -> bool:
        return not self.is_fiscal and self.first_day.day == (self.last_day + DAY).day == 1

    @property
    def title(self) -> str:
        return f"{month_name[self.first_day.month]} {self.first_day.year}" if self.is_whole_month else self.name

    @property
    def file_name(self) -> str:
        """Where the name had to be changed, the date keeps it apart from others."""
        safe = re.sub(r"[^\w.-]+", "-", self.name)[:40]
        return safe if safe == self.name else f"{safe.strip('-')}-{self.first_day}"

    def __str__(self) -> str:
        return self.name


def where(reader: Warehouse, condition: str, *parameters: object) -> list[Period]:
    rows = reader.rows(f"from finance.calendar where {condition} order by start_date", *parameters)
    return [Period(*row) for row in rows]


def of(reader: Warehouse, day: date) -> Period | None:
    """None after the calendar's end."""
    return next(iter(where(reader, "? between start_date and end_date", day)), None)


def after(reader: Warehouse, period: Period) -> Period | None:
    return of(reader, period.last_day + DAY)


def frozen_through(reader: Warehouse) -> date:
    return reader.value("select max(end_date) from finance.signoffs") or BEGINNING - DAY


def first_open(reader: Warehouse) -> Period | None:
    return of(reader, frozen_through(reader) + DAY)


def find(reader: Warehouse, name: Period | str) -> Period:
    """Letter case, punctuation and leading zeros matter only where they tell two periods apart."""
    text = str(name).strip()
    found = where(reader, "period = ?", text)
    found = found or [each for each in where(reader, "true") if _words(each.name) == _words(text) != []]
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f'"{text}" could be {" or ".join(map(str, found))}. Write the name as the calendar has it.')
    if not (fiscal := where(reader, "is_fiscal")):
        raise UsageError(f'"{text}" is not a month. Write one such as 2026-03.')
    still_open = [each.name for each in fiscal if each.last_day >= frozen_through(reader)]
    raise UsageError(
        f'No period is called "{text}". From {fiscal[0].first_day} to {fiscal[-1].last_day} the calendar names them, '
        f"such as {listed(still_open)}. Earlier dates are in months, such as {fiscal[0].first_day - DAY:%Y-%m}."
    )


def _words(name: str) -> list[str]:
    return [word.lstrip("0") for word in re.findall(r"\d+|[^\W\d_]+", name.casefold())]


def how_to_extend(last_day: date) -> str:
    return f"Put the periods from {last_day + DAY} on in inbox/calendar/, and run `{command('run')}`."


def running_out(reader: Warehouse, today: date) -> str | None:
    """What to tell a person from 60 days before the calendar's end, or once an event is dated after it."""
    [last] = where(reader, "end_date = (select max(end_date) from finance.calendar)")
    is_passed = today > last.last_day or reader.value(
        "select exists (from published.member_days where event_date > ?)", last.last_day
    )
    if not is_passed and today < last.last_day - NOTICE:
        return None
    return (
        f"The calendar ends on {last.last_day}, with {last}. Later dates {'are' if is_passed else 'will be'} in no "
        f"ledger until it is extended. {how_to_extend(last.last_day)}"
    )
