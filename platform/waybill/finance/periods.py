"""A sign-off freezes a period's ledger and accruals at the present version, and a close makes that final.

Each takes effect in one transaction. A period is closed before the next is signed off, so at most one can still move.
"""

from dataclasses import dataclass

from waybill.core.errors import UsageError, WaybillError
from waybill.core.wording import command, counted
from waybill.finance import approvals, books, breaks, calendar, journal, review, statement, store
from waybill.finance.calendar import BEGINNING, DAY, Period
from waybill.finance.fiscal import follow_calendar
from waybill.finance.reconciliation import published_now
from waybill.finance.statement import audit
from waybill.transform import upgrade
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer

MOST_SHOWN = 10
"""Of the breaks, and of each other kind of thing that stops a sign-off."""


@dataclass(frozen=True)
class _Frozen:
    period: Period
    signed_off_by: str
    closed_by: str | None


def signoff(writer: Writer, month: Period | str, by: str, despite: str | None = None) -> review.Review:
    """`despite` is the reason for going on though files, rows or rates are missing. It excuses no open break."""
    follow_calendar(writer)
    warehouse = writer.warehouse
    period, by = calendar.find(warehouse, month), _person(by)
    if despite is not None and not (despite := despite.strip()):
        raise UsageError(
            f"--despite is blank. It goes on the statement, so say why the {period.noun} can be signed off."
        )
    frozen = _frozen(writer)
    _refuse_out_of_turn(writer, frozen, period)
    if writer.today <= period.last_day:
        raise WaybillError(
            f"{period} has not ended: it is {writer.today} in {writer.settings.timezone}. "
            f"It can be signed off from {period.last_day + DAY}."
        )
    if upgrade.is_due(writer):
        raise _not_upgraded(period, "signed off")
    if not frozen:
        _refuse_before_any_fact(writer, period)
    with published_now(writer) as reader:
        since = approvals.first_day_covered(reader, period)
        found = review.review(reader, period, since, writer.settings, writer.today)
    if refusals := _open_breaks(writer, period) + ([] if despite else _incomplete(period, found.in_the_way)):
        raise WaybillError("\n".join(refusals))
    found.despite = despite if found.in_the_way else None

    with warehouse.transaction():
        log_action(writer, "signoff", period.name, by=by, reason=despite)
        warehouse.execute("delete from finance.signoffs where period = ?", period.name)
        found.accrued += books.freeze_revaluations(writer, period)
        books.freeze_parts(writer, period)
        warehouse.execute(
            "insert into finance.signoffs values (?, ?, ?, ?, ?, null, null, null, ?, ?, true)",
            *(period.name, writer.published_version, by, writer.run_id, found.model_dump_json()),
            *(period.first_day, period.last_day),
        )
        books.freeze_positions(writer, period)
        audit.freeze(writer, period)
    return found


def close(writer: Writer, month: Period | str, by: str) -> list[store.StoredStatement]:
    period, by = calendar.find(writer.warehouse, month), _person(by)
    frozen = _frozen(writer)
    _refuse_out_of_turn(writer, frozen, period)
    if not frozen or frozen[-1].period != period:
        raise WaybillError(f"{period} has not been signed off. Run `{command('signoff', period)} --by WHO` first.")
    signer = frozen[-1].signed_off_by
    if by.casefold().split() == signer.casefold().split():
        raise WaybillError(f"{signer} signed {period} off, so another person must close it.")
    if upgrade.is_due(writer) and writer.warehouse.rows("from finance.signoffs where has_positions is null"):
        raise _not_upgraded(period, "closed")

    with published_now(writer) as reader:
        closed = approvals.approval(reader, by, writer.run_id)
        files = statement.draw_up(reader, writer.settings, period, writer.now, closed)
        entries = journal.entries(reader, writer.settings, period)
    with writer.warehouse.transaction():
        log_action(writer, "close", period.name, by=by)
        writer.warehouse.execute(
            "update finance.signoffs set closed_by = ?, close_run_id = ? where period = ?",
            *(by, writer.run_id, period.name),
        )
        audit.forget(writer)
        return store.keep(writer, period, files | {entries.file_name: entries.as_csv()})


def _person(by: str) -> str:
    if not by.strip():
        raise UsageError("--by is blank. It goes on the statement, so give the approver's name.")
    return by.strip()


def _not_upgraded(period: Period, step: str) -> WaybillError:
    return WaybillError(
        f"{period} was not {step}, since the books are still as an earlier release left them. Run `{command('run')}`. "
        f"If that holds, `{command('diff')}` shows what changes, and `{command('accept')}` publishes it."
    )


def _frozen(writer: Writer) -> list[_Frozen]:
    rows = writer.warehouse.rows("select period, signed_off_by, closed_by from finance.signoffs order by end_date")
    return [_Frozen(calendar.find(writer.warehouse, name), *rest) for name, *rest in rows]


def _refuse_out_of_turn(writer: Writer, frozen: list[_Frozen], period: Period) -> None:
    if not frozen:
        return
    last, noun = frozen[-1], period.noun
    due = calendar.after(writer.warehouse, last.period) if last.closed_by else last.period
    if due and period > due:
        step = "signoff" if last.closed_by else "close"
        raise WaybillError(
            f"{noun.title()}s go in order, and {due} is not closed. Run `{command(step, due)} --by WHO` first, "
            f"or launch the job `{step}` for it."
        )
    if period != due:
        covering = next(each for each in frozen if each.period >= period)
        if not covering.closed_by:
            raise WaybillError(f"{period} was signed off with {covering.period}, which covers all {noun}s before it.")
        together = "" if covering.period == period else f" with {covering.period}"
        raise WaybillError(
            f"{period} was closed{together} by {covering.closed_by}, and a closed {noun} never moves. "
            f"What has come since is booked to {due or 'the next period'} as adjustments."
        )


def _refuse_before_any_fact(writer: Writer, period: Period) -> None:
    """Periods go in order from the first, so a mistyped year could never be undone."""
    starts_on = writer.settings.books_start
    first = writer.warehouse.value(
        "select event_date from published.changes where event_date >= ? "
        "group by event_date having sum(row_delta) > 0 order by event_date limit 1",
        starts_on or BEGINNING,
    )
    if first is None or first > period.last_day:
        booked_to = first and calendar.of(writer.warehouse, first)
        known = f"The first {period.noun} with one is {booked_to}." if booked_to else "Nothing is booked yet."
        books_start = f" The books start on {starts_on}." if starts_on else ""
        raise WaybillError(f"No event is booked in or before {period}, so it was not signed off. {known}{books_start}")


def _open_breaks(writer: Writer, period: Period) -> list[str]:
    """One on an earlier date has opened since that date was frozen, unless this is the first period."""
    found = breaks.find(writer, "status = 'open' and event_date <= ?", period.last_day)
    if not found:
        return []
    has_earlier = any(each.event_date < period.first_day for each in found)
    covers = ", which answers for earlier dates too," if has_earlier else ""
    return [
        f"{period}{covers} has {counted(len(found), 'open break')}, so it was not signed off:",
        *_some([f"  {each}" for each in found], "in the table `breaks`"),
        f"Mend the files, or run `{command('resolve', found[0].break_id)} --by WHO --reason WHY`. "
        "--period and --carrier select many. In Dagster, launch the job `resolve`.",
    ]


def _incomplete(period: Period, in_the_way: list[review.Finding]) -> list[str]:
    if not in_the_way:
        return []
    lines = [f"The books of {period} may not be complete, so it was not signed off."]
    for topic in review.ALL_TOPICS:
        if found := [f"  {e.subject}: {e.detail}\n    {e.remedy}" for e in in_the_way if e.topic == topic]:
            lines += [f"{topic}:", *_some(found, f"in `{command('statement', period)} --out DIR`")]
    return [
        *lines,
        "To sign off all the same, add `--despite REASON` (`despite` in the job). The statement shows it beside these.",
    ]


def _some(lines: list[str], the_rest: str) -> list[str]:
    more = len(lines) - MOST_SHOWN
    return lines[:MOST_SHOWN] + ([f"  and {more:,} more, {the_rest}"] if more > 0 else [])
