"""Keeps the open periods in line with the files of inbox/calendar/. No file changes a frozen one."""

from collections.abc import Iterator
from dataclasses import astuple
from datetime import date

from waybill.finance import calendar
from waybill.finance.calendar import DAY, Period
from waybill.warehouse import Warehouse, views
from waybill.warehouse.writer import Writer

END_OF_MONTHS = date(2200, 1, 1)
"""As in schema/finance.sql, which gives a new home its months."""


def follow_calendar(writer: Writer) -> None:
    warehouse = writer.warehouse
    if not warehouse.rows("from raw.deliveries where feed = 'calendar' limit 1"):
        return
    views.follow_files(warehouse, writer.home)
    through = calendar.frozen_through(warehouse)
    wanted = open_periods(calendar.where(warehouse, "end_date <= ?", through), _delivered(warehouse))
    rows = [astuple(each) for each in wanted]
    if rows != [astuple(each) for each in calendar.where(warehouse, "end_date > ?", through)]:
        with warehouse.transaction():
            warehouse.execute("delete from finance.calendar where end_date > ?", through)
            if rows:
                warehouse.execute(
                    "insert into finance.calendar select unnest(?), unnest(?), unnest(?), unnest(?)",
                    *map(list, zip(*rows, strict=True)),
                )


def _delivered(warehouse: Warehouse) -> list[Period]:
    rows = warehouse.rows(
        """
        select period, start_date, end_date from raw.calendar inner join raw.reading_states using (reading_id)
        where is_live and reason is null order by delivery_order desc, line desc
        """
    )
    return [Period(*row, is_fiscal=True) for row in rows]


def open_periods(frozen: list[Period], latest_first: list[Period]) -> list[Period]:
    """What follows the frozen periods: months until the fiscal ones begin, and then those up to their first gap.

    A delivered period gives way to a frozen or later one that has its name or any of its dates.
    """
    day = frozen[-1].last_day + DAY if frozen else calendar.BEGINNING
    names, standing = {each.name.casefold() for each in frozen}, dict[date, Period]()
    for period in latest_first:
        overlaps = any(period.first_day <= e.last_day and e.first_day <= period.last_day for e in standing.values())
        if period.first_day >= day and period.name.casefold() not in names and not overlaps:
            standing[period.first_day] = period
            names.add(period.name.casefold())

    periods = []
    if not (frozen and frozen[-1].is_fiscal):
        begins = min(standing, default=END_OF_MONTHS)
        periods, day = list(_months(day, begins, names)), begins
    while day in standing:
        periods.append(standing[day])
        day = standing[day].last_day + DAY
    return periods


def _months(day: date, before: date, taken: set[str]) -> Iterator[Period]:
    """Many companies call a fiscal period 2026-01, whichever month it is in."""
    while day < before:
        following, name = min((day.replace(day=1) + 31 * DAY).replace(day=1), before), f"{day:%Y-%m}"
        yield Period(f"month from {day}" if name in taken else name, day, following - DAY)
        day = following
