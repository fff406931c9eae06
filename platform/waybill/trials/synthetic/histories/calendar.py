"""The business calendar of a random history, and the moments at which mistakes about it would show."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from waybill.trials.synthetic.histories.files import PeriodRow

SECOND = timedelta(seconds=1)


def month_after(day: date) -> date:
    return (day.replace(day=1) + timedelta(32)).replace(day=1)


@dataclass(frozen=True)
class Calendar:
    timezone: str
    start_date: date
    holdback: timedelta
    clock_change: datetime | None
    is_fiscal: bool = False

    def fiscal_periods(self) -> list[PeriodRow]:
        """They start within the first month, and their names sort in another order than their dates."""
        starts = [month_after(self.start_date) + timedelta(days) for days in (-9, -1, 13, 27, 62)]
        spans = enumerate(pairwise(starts) if self.is_fiscal else (), start=8)
        return [PeriodRow(f"FY26-P{number}", start, after - timedelta(1)) for number, (start, after) in spans]

    def ended_periods(self, now: datetime) -> list[str]:
        """In order. A fiscal calendar leaves the days before it to their month."""
        months = [self.start_date, month_after(self.start_date)]
        ends = {f"{day:%Y-%m}": month_after(day) - timedelta(1) for day in months}
        if fiscal := self.fiscal_periods():
            ends = {f"{self.start_date:%Y-%m}": fiscal[0].start_date - timedelta(1)}
            ends |= {row.period: row.end_date for row in fiscal}
        return [name for name, end in ends.items() if end < self.day(now)]

    def day(self, moment: datetime) -> date:
        return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(self.timezone)).date()

    def midnight(self, day: date) -> datetime:
        """When the business day starts, in UTC."""
        return datetime.combine(day, time(), ZoneInfo(self.timezone)).astimezone(UTC).replace(tzinfo=None)

    def edges(self, now: datetime) -> list[datetime]:
        """The starts of the first day, of today and of this month, and both ends of a day with a clock change."""
        today = self.day(now)
        days = [self.start_date, today, max(self.start_date, today.replace(day=1))]
        if self.clock_change and self.clock_change < now:
            days += [self.day(self.clock_change), self.day(self.clock_change) + timedelta(1)]
        return [self.midnight(day) for day in days]
