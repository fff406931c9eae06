"""The log of what people did: who, when and why. Readers see it as the table `actions`."""

from waybill.core.errors import UsageError
from waybill.warehouse.writer import Writer


def log_action(
    writer: Writer, action: str, subject: str | None = None, *, by: str | None = None, reason: str | None = None
) -> None:
    """The run that it names adds the clock, the real clock and the system's user."""
    for option, text in (("--by", by), ("--reason", reason)):
        if text is not None and not text.strip():
            raise UsageError(f"{option} is blank. It goes into the log that auditors read, so fill it in.")
    writer.warehouse.execute(
        "insert into control.actions select coalesce(max(action_id), 0) + 1, ?, ?, ?, ?, ? from control.actions",
        *(writer.run_id, action, subject, by and by.strip(), reason and reason.strip()),
    )
