"""A backfill: some dates are computed again from raw, whatever has been published of them."""

import logging
from datetime import date, timedelta
from itertools import chain

from waybill.core.errors import UsageError
from waybill.operations import mending
from waybill.transform import candidate, pending
from waybill.warehouse import log
from waybill.warehouse.writer import Writer

logger = logging.getLogger(__name__)


def request_backfill(writer: Writer, first: date, last: date) -> None:
    """Make pending every key ever delivered on these dates, until a candidate is published.

    A backfill is the remedy when something is wrong, so it first mends all that it would otherwise trust.
    """
    if first > last:
        raise UsageError(f"{first} is after {last}. Give the earlier date first.")
    # Rows can be dated up to a day after they land, and none is before 1900.
    first, last = max(first, date(1900, 1, 1)), min(last, writer.today + timedelta(days=2))
    for done in chain(
        mending.mend_files(writer, needed=tuple(log.KINDS)),
        mending.mend_index(writer),
        mending.mend_days(writer, first, last),
    ):
        logger.warning("%s", done)
    candidate.distrust_reference_data(writer)
    pending.add_backfill(writer, first, last)
