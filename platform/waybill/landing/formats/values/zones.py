"""Turn local times into UTC, in Python and in SQL, by one rule and one zone database.

A time that a clock change repeats is its first occurrence. A time that it skips keeps the earlier offset.
"""

from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from waybill.core.sqltext import literal
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.headers import Header
from waybill.landing.formats.names import header_key

RECENT_YEARS = 4


def zone_of(column: str, header: Header, options: ReadOptions) -> str | None:
    """The zone of a column's times without an offset, or None for the business time zone."""
    name = header.names[header.positions[column]] if column in header.positions else column
    is_fivetrans = column.startswith("_fivetran") or header_key(name).startswith("fivetran")
    return "UTC" if is_fivetrans else options.source.timezone


def offset_at(wall: datetime, zone: str) -> timedelta:
    return ZoneInfo(zone).utcoffset(wall) or timedelta()


def utc_sql(wall: str, zone: str, year: int) -> str:
    """The UTC time for `wall` in the years around `year`; NULL in other years, which are left to Python."""
    if zone == "UTC":
        return wall
    branches = "".join(
        f" when {wall} >= {literal(start)} then {wall} - interval '{offset.total_seconds():.0f} seconds'"
        for start, offset in reversed(_offsets(zone, year))
    )
    return f"case when {wall} >= {literal(datetime(year + 2, 1, 1))} then null{branches} end"


@lru_cache(maxsize=64)
def _offsets(zone: str, year: int) -> list[tuple[datetime, timedelta]]:
    """Each offset, with the first local time that has it."""
    day = datetime(year - RECENT_YEARS, 1, 1)
    offsets = [(day, offset_at(day, zone))]
    while day.year < year + 2:
        before, day = day, day + timedelta(days=1)
        if offset_at(day, zone) != offsets[-1][1]:
            after = day
            while (seconds := int((after - before).total_seconds())) > 1:
                middle = before + timedelta(seconds=seconds // 2)
                before, after = (middle, after) if offset_at(middle, zone) == offsets[-1][1] else (before, middle)
            offsets.append((after, offset_at(after, zone)))
    return offsets
