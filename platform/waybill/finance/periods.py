"""Month end. A sign-off freezes a month's ledger and accruals at the present version, and a close makes that final.

Each takes effect in one transaction. A month is closed before the next is signed off, so at most one can still move.
"""

from dataclasses import dataclass

from waybill.core.errors import UsageError, WaybillError
from waybill.core.wording import command, counted
from waybill.finance import approvals, books, breaks, review, statement, store
from waybill.finance.months import BEGINNING, Month
from waybill.finance.reconciliation import published_now
from waybill.transform import upgrade
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer

MOST_SHOWN = 10
"""Of the breaks, and of each other kind of thing that stops a sign-off."""


@dataclass(frozen=True)
class _Period:
    month: Month
    signed_off_by: str
    closed_by: str | None


def signoff(writer: Writer, month: Month | str, by: str, despite: str | None = None) -> review.Review:
    """`despite` is the reason for going on though files or rows are missing. It excuses no open break."""
    month, by = Month.parse(month), _person(by)
    if despite is not None and not (despite := despite.strip()):
        raise UsageError("--despite is blank. It goes on the statement, so say why the month can be signed off.")
    periods = _periods(writer)
    _refuse_out_of_turn(periods, month)
    if writer.today <= month.last_day:
        raise WaybillError(
            f"{month} has not ended: it is {writer.today} in {writer.settings.timezone}. "
            f"It can be signed off from {month.next.first_day}."
        )
    if upgrade.is_due(writer):
        raise _not_upgraded(month, "signed off")
    if not periods:
        _refuse_before_any_fact(writer, month)
    with published_now(writer) as reader:
        since = approvals.first_day_covered(reader, month)
        found = review.review(reader, month, since, writer.settings.timezone, writer.today)
    if refusals := _open_breaks(writer, month) + ([] if despite else _incomplete(month, found.in_the_way)):
        raise WaybillError("\n".join(refusals))
    found.despite = despite if found.in_the_way else None

    warehouse = writer.warehouse
    with warehouse.transaction():
        log_action(writer, "signoff", str(month), by=by, reason=despite)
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
    if upgrade.is_due(writer) and writer.warehouse.rows("from finance.signoffs where has_positions is null"):
        raise _not_upgraded(month, "closed")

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


def _not_upgraded(month: Month, step: str) -> WaybillError:
    return WaybillError(
        f"{month} was not {step}, since the books are still as an earlier release left them. Run `{command('run')}`. "
        f"If that holds, `{command('diff')}` shows what changes, and `{command('accept')}` publishes it."
    )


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


def _open_breaks(writer: Writer, month: Month) -> list[str]:
    """One on an earlier date has opened since that date was frozen, unless this is the first month."""
    found = breaks.find(writer, "status = 'open' and event_date <= ?", month.last_day)
    if not found:
        return []
    has_earlier = any(each.event_date < month.first_day for each in found)
    covers = ", which answers for earlier dates too," if has_earlier else ""
    return [
        f"{month}{covers} has {counted(len(found), 'open break')}, so it was not signed off:",
        *_some([f"  {each}" for each in found], "in the table `breaks`"),
        f"Mend the files, or run `{command('resolve', found[0].break_id)} --by WHO --reason WHY`. "
        "--month and --carrier select many.",
    ]


def _incomplete(month: Month, in_the_way: list[review.Finding]) -> list[str]:
    if not in_the_way:
        return []
    lines = [f"The books of {month} may not be complete, so it was not signed off."]
    for topic in review.TOPICS:
        if found := [f"  {e.subject}: {e.detail}\n    {e.remedy}" for e in in_the_way if e.topic == topic]:
            lines += [f"{topic}:", *_some(found, f"in `{command('statement', month)} --out DIR`")]
    return [*lines, "To sign off all the same, add `--despite REASON`. The statement then shows it beside these."]


def _some(lines: list[str], the_rest: str) -> list[str]:
    more = len(lines) - MOST_SHOWN
    return lines[:MOST_SHOWN] + ([f"  and {more:,} more, {the_rest}"] if more > 0 else [])
