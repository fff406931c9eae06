"""Month end. A sign-off freezes a month's ledger and accruals at the present version, and a close makes that final.

Each takes effect in one transaction. A month is closed before the next is signed off, so at most one can still move.
"""

from dataclasses import dataclass

from waybill.core.errors import UsageError, WaybillError
from waybill.core.wording import command, counted
from waybill.finance import approvals, books, breaks, review, statement, store
from waybill.finance.months import BEGINNING, Month
from waybill.finance.reconciliation import published_now
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer

MOST_BREAKS_SHOWN = 10


@dataclass(frozen=True)
class _Period:
    month: Month
    signed_off_by: str
    closed_by: str | None


def signoff(writer: Writer, month: Month | str, by: str) -> review.Review:
    month, by = Month.parse(month), _person(by)
    periods = _periods(writer)
    _refuse_out_of_turn(periods, month)
    if writer.today <= month.last_day:
        raise WaybillError(
            f"{month} has not ended: it is {writer.today} in {writer.settings.timezone}. "
            f"It can be signed off from {month.next.first_day}."
        )
    if not periods:
        _refuse_before_any_fact(writer, month)
    with published_now(writer) as reader:
        _refuse_open_breaks(writer, month)
        since = approvals.first_day_covered(reader, month)
        found = review.review(reader, month, since, writer.settings.timezone, writer.today)

    warehouse = writer.warehouse
    with warehouse.transaction():
        log_action(writer, "signoff", str(month), by=by)
        warehouse.execute("delete from finance.signoffs where period = ?", str(month))
        warehouse.execute(
            "insert into finance.signoffs values (?, ?, ?, ?, ?, null, null, null)",
            *(str(month), writer.published_version, by, writer.run_id, found.model_dump_json()),
        )
        books.freeze_positions(writer, month)
    return found


def close(writer: Writer, month: Month | str, by: str) -> list[store.StoredStatement]:
    month, by = Month.parse(month), _person(by)
    periods = _periods(writer)
    _refuse_out_of_turn(periods, month)
    if not periods or periods[-1].month != month:
        raise WaybillError(f"{month} has not been signed off. Run `{command('signoff', month)} --by WHO` first.")
    signer = periods[-1].signed_off_by
    if by.casefold().split() == signer.casefold().split():
        raise WaybillError(f"{signer} signed {month} off, so another person must close it.")

    with published_now(writer) as reader:
        closed = approvals.approval(reader, by, writer.run_id)
        files = statement.draw_up(reader, writer.settings, month, writer.now, closed)
    with writer.warehouse.transaction():
        log_action(writer, "close", str(month), by=by)
        writer.warehouse.execute(
            "update finance.signoffs set closed_by = ?, close_run_id = ? where period = ?",
            *(by, writer.run_id, str(month)),
        )
        return store.keep(writer, month, files)


def _person(by: str) -> str:
    if not by.strip():
        raise UsageError("--by is blank. It goes on the statement, so give the approver's name.")
    return by.strip()


def _periods(writer: Writer) -> list[_Period]:
    rows = writer.warehouse.rows("select period, signed_off_by, closed_by from finance.signoffs order by 1")
    return [_Period(Month.parse(period), *rest) for period, *rest in rows]


def _refuse_out_of_turn(periods: list[_Period], month: Month) -> None:
    if not periods:
        return
    last = periods[-1]
    due = last.month.next if last.closed_by else last.month
    if month > due:
        step = "signoff" if last.closed_by else "close"
        raise WaybillError(f"Months go in order, and {due} is not closed. Run `{command(step, due)} --by WHO` first.")
    if month < due:
        covering = next(period for period in periods if period.month >= month)
        if not covering.closed_by:
            raise WaybillError(f"{month} was signed off with {covering.month}, which covers all months before it.")
        together = "" if covering.month == month else f" with {covering.month}"
        raise WaybillError(
            f"{month} was closed{together} by {covering.closed_by}, and a closed month never moves. "
            f"What has come since is booked to {due} as adjustments."
        )


def _refuse_before_any_fact(writer: Writer, month: Month) -> None:
    """Months go in order from the first, so a mistyped year could never be undone."""
    starts_on = writer.settings.books_start
    first = writer.warehouse.value(
        "select event_date from published.changes where event_date >= ? "
        "group by event_date having sum(row_delta) > 0 order by event_date limit 1",
        starts_on or BEGINNING,
    )
    if first is None or first > month.last_day:
        known = f"The first month with one is {Month.of(first)}." if first else "Nothing is booked yet."
        books_start = f" The books start on {starts_on}." if starts_on else ""
        raise WaybillError(f"No event is booked in or before {month}, so it was not signed off. {known}{books_start}")


def _refuse_open_breaks(writer: Writer, month: Month) -> None:
    """One on an earlier date has opened since that date was frozen, unless this is the first month."""
    found = breaks.find(writer, "status = 'open' and event_date <= ?", month.last_day)
    if not found:
        return
    lines = [f"  {each}" for each in found[:MOST_BREAKS_SHOWN]]
    if len(found) > MOST_BREAKS_SHOWN:
        lines.append(f"  and {len(found) - MOST_BREAKS_SHOWN:,} more, in the table `breaks`")
    has_earlier = any(each.event_date < month.first_day for each in found)
    covers = ", which answers for earlier dates too," if has_earlier else ""
    raise WaybillError(
        f"{month}{covers} has {counted(len(found), 'open break')}, so it was not signed off:\n"
        + "\n".join(lines)
        + f"\nMend the files, or run `{command('resolve', found[0].break_id)} --by WHO --reason WHY`. "
        "--month and --carrier select many."
    )
