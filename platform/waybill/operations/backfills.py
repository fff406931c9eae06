"""A backfill: some dates are computed again from raw, whatever has been published of them."""

from datetime import date, timedelta

from waybill.core import clock
from waybill.core.errors import UsageError
from waybill.warehouse.writer import Writer


def request_backfill(writer: Writer, first: date, last: date) -> None:
    """Make pending every key ever delivered on these dates, until a candidate is published."""
    if first > last:
        raise UsageError(f"{first} is after {last}. Give the earlier date first.")
    zone = writer.settings.timezone
    # Rows can be dated up to a day after they land, and none is before 1900.
    first, last = max(first, date(1900, 1, 1)), min(last, writer.today + timedelta(days=2))
    writer.warehouse.execute(
        "insert into control.backfill_requests values (?, ?, ?, ?, ?, false)",
        *(writer.run_id, first, last, clock.start_of_day(first, zone), clock.start_of_day(last + timedelta(1), zone)),
    )
