"""A backfill: some dates are computed again from raw, whatever has been published of them."""

import logging
from datetime import date, timedelta
from itertools import chain

from waybill.core import clock
from waybill.core.errors import UsageError
from waybill.operations import mending
from waybill.transform.candidate import RANGES
from waybill.transform.project import load_project
from waybill.warehouse import built, log
from waybill.warehouse.writer import Writer

logger = logging.getLogger(__name__)


def request_backfill(writer: Writer, first: date, last: date) -> None:
    """Make pending every key ever delivered on these dates, until a candidate is published.

    A backfill is the remedy when something is wrong, so it first mends all that it would otherwise trust.
    """
    if first > last:
        raise UsageError(f"{first} is after {last}. Give the earlier date first.")
    zone = writer.settings.timezone
    # Rows can be dated up to a day after they land, and none is before 1900.
    first, last = max(first, date(1900, 1, 1)), min(last, writer.today + timedelta(days=2))
    for done in chain(
        mending.mend_files(writer, needed=tuple(log.KINDS)),
        mending.mend_index(writer),
        mending.mend_days(writer, first, last),
    ):
        logger.warning("%s", done)
    project = load_project(writer.home)
    carriers = [name for name in (RANGES, *project.ancestors([RANGES])) if project.nodes[name].has_rows]
    built.outdate(writer.warehouse, carriers)
    writer.warehouse.execute(
        "insert into control.backfill_requests values (?, ?, ?, ?, ?, false)",
        *(writer.run_id, first, last, clock.start_of_day(first, zone), clock.start_of_day(last + timedelta(1), zone)),
    )
