"""A fiscal calendar's periods, which follow each other with no day left out and none shared."""

from collections.abc import Iterable
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from waybill.core.wording import printable

DAY = timedelta(days=1)


class Period(NamedTuple):
    name: str
    start: date
    end: date
    place: str = ""
    """Where it is stated."""

    def __str__(self) -> str:
        return printable(f"{self.name[:60]} ({self.start} to {self.end}{f', on {self.place}' * bool(self.place)})")


def first_fault(periods: Iterable[Period], allows_gaps: bool = False) -> str | None:
    for earlier, later in pairwise(sorted(periods, key=lambda period: (period.start, period.end))):
        if later.start <= earlier.end:
            return (
                f"the periods {earlier} and {later} overlap. Both of a period's dates belong to it. Correct them, "
                "and leave out any rows of quarters, years and adjustments."
            )
        if later.start - earlier.end > DAY and not allows_gaps:
            return (
                f"the calendar would have a gap from {earlier.end + DAY} to {later.start - DAY}, between {earlier} "
                f"and {later}. Send a file that gives each of those days a period."
            )
    return None
