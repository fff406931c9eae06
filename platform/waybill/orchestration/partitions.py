"""The daily partitions of fct_shipments, by event_date."""

from datetime import date, timedelta

import dagster as dg

from waybill.core import clock
from waybill.core.settings import Settings


def event_dates(settings: Settings) -> dg.DailyPartitionsDefinition:
    """From start_date to tomorrow, since a row may be dated up to a day after it lands."""
    today = clock.business_date(clock.real_now(), settings.timezone)
    first = min(settings.start_date, today - timedelta(days=1))
    return dg.DailyPartitionsDefinition(start_date=first.isoformat(), timezone=settings.timezone, end_offset=2)


def nearest_key(days: dg.TimeWindowPartitionsDefinition, day: date) -> str:
    first, last = days.get_first_partition_key(), days.get_last_partition_key()
    assert first and last
    return min(max(day.isoformat(), first), last)
