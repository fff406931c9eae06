"""What is worth saying once, though a written setting covers it and nothing waits."""

import logging

from waybill.landing import marks
from waybill.warehouse import contents
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


def note_money_left_out(writer: Writer) -> None:
    """On an event type that had none before this run, and that `billable_events` doesn't name."""
    billable = writer.settings.billable_events
    for event_type, reading_id in contents.newly_priced_types(writer) if billable else ():
        if event_type not in (billable or ()):
            text = (
                f'has money on the event type "{event_type}", which is not in billable_events and so does not count. '
                "If it should, add the type there."
            )
            log.warning("%s", marks.add_warning(writer, reading_id, f"money on {event_type}", text))
