"""Who signed a period off and who closed it, as readers see it."""

from dataclasses import dataclass
from datetime import date, datetime

from waybill.finance import calendar
from waybill.finance.calendar import BEGINNING, Period
from waybill.finance.review import Review
from waybill.warehouse import Warehouse


@dataclass(frozen=True)
class Approval:
    by: str
    at: datetime
    """The run's clock, which --now may have set."""
    recorded_at: datetime
    system_user: str


@dataclass(frozen=True)
class Signoff:
    period: Period
    version: int
    review: Review
    signed: Approval
    closed: Approval | None


def covering(reader: Warehouse, period: Period) -> Signoff | None:
    """The period's own sign-off, or the first one if that covers it."""
    rows = reader.rows(
        """
        select period, version, review, signed_off_by, signoff_run_id, closed_by, close_run_id
        from finance.signoffs where end_date >= ? order by end_date limit 1
        """,
        period.last_day,
    )
    if not rows:
        return None
    [(name, version, review, signer, signoff_run_id, closer, close_run_id)] = rows
    return Signoff(
        calendar.find(reader, name),
        version,
        Review.model_validate_json(review),
        approval(reader, signer, signoff_run_id),
        approval(reader, closer, close_run_id) if closer else None,
    )


def approval(reader: Warehouse, by: str, run_id: int) -> Approval:
    [run] = reader.rows("select clock, started_at, system_user from control.runs where run_id = ?", run_id)
    return Approval(by, *run)


def first_day_covered(reader: Warehouse, period: Period) -> date:
    follows_another = reader.value("select exists (from finance.signoffs where end_date < ?)", period.first_day)
    return period.first_day if follows_another else BEGINNING
