"""The clock. Every time in the product is UTC, without a zone, until it is turned into a business date."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from waybill.core.errors import UsageError, WaybillError

MOST_DRIFT = timedelta(hours=12)
"""A clock that is behind by less only stands still until it has caught up."""


def real_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def parse_time(text: str, option: str = "--now") -> datetime:
    """An ISO 8601 time. Without an offset it is UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise UsageError(f'{option} "{text}" is not a time. Write one such as 2026-03-02T01:00:00Z.') from None


def run_clock(requested: datetime | None, last_run: datetime | None) -> datetime:
    """The time of a run that starts now. It never goes back, even when the machine's clock does."""
    now = real_now()
    if last_run and last_run - now > MOST_DRIFT:
        raise WaybillError(
            f"This machine's clock says {now:%Y-%m-%d %H:%M} UTC, and the last run was at {last_run:%Y-%m-%d %H:%M}, "
            "so nothing was changed. If this clock is wrong, set it. If that run's was, run `waybill recover --clock`."
        )
    if requested is None:
        return max(now, last_run or now)
    if requested > now:
        raise UsageError(f"--now {requested} is ahead of the real clock, {now:%Y-%m-%d %H:%M:%S} UTC.")
    if last_run and requested < last_run:
        raise UsageError(f"--now {requested} is before the last recorded run, at {last_run} UTC. Give a later time.")
    return requested


def business_date(moment: datetime, zone: str) -> date:
    return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).date()


def start_of_day(day: date, zone: str) -> datetime:
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC).replace(tzinfo=None)
