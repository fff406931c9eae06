"""The business calendar of a random history, and the moments at which mistakes about it would show."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

SECOND = timedelta(seconds=1)


def month_after(day: date) -> date:
    return (day.replace(day=1) + timedelta(32)).replace(day=1)


@dataclass(frozen=True)
class Calendar:
    timezone: str
    start_date: date
    holdback: timedelta
    clock_change: datetime | None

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
