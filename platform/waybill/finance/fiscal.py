"""Keeps the open periods in line with the files of inbox/calendar/. No file changes a frozen one."""

from collections.abc import Iterator
from dataclasses import astuple
from datetime import date

from waybill.finance import calendar
from waybill.finance.calendar import DAY, Period
from waybill.landing.calendar import standing
from waybill.warehouse.writer import Writer

END_OF_MONTHS = date(2200, 1, 1)
"""As in schema/finance.sql, which gives a new home its months."""


def follow_calendar(writer: Writer) -> None:
    """The files have no gap and no overlap, or they would not have landed."""
    warehouse = writer.warehouse
    if not warehouse.rows("from raw.deliveries where feed = 'calendar' limit 1"):
        return
    through = calendar.frozen_through(warehouse)
    fiscal = [Period(each.name, each.start, each.end, True) for each in standing(writer) if each.start > through]
    wanted = fiscal
    if not calendar.where(warehouse, "is_fiscal and end_date <= ?", through):
        taken = {each.name for each in (*fiscal, *calendar.where(warehouse, "end_date = ?", through))}
        wanted = [*_months(through + DAY, fiscal[0].first_day if fiscal else END_OF_MONTHS, taken), *fiscal]
    rows = [astuple(each) for each in wanted]
    if rows != [astuple(each) for each in calendar.where(warehouse, "end_date > ?", through)]:
        with warehouse.transaction():
            warehouse.execute("delete from finance.calendar where end_date > ?", through)
            if rows:
                warehouse.execute(
                    "insert into finance.calendar select unnest(?), unnest(?), unnest(?), unnest(?)",
                    *map(list, zip(*rows, strict=True)),
                )


def _months(day: date, before: date, taken: set[str]) -> Iterator[Period]:
    """Many companies call a fiscal period 2026-01, whichever month it is in."""
    while day < before:
        following, name = min((day.replace(day=1) + 31 * DAY).replace(day=1), before), f"{day:%Y-%m}"
        yield Period(f"month from {day}" if name in taken else name, day, following - DAY)
        day = following
