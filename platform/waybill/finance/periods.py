"""Month end. A sign-off freezes a month's ledger at the present version, and a close makes that final.

Each takes effect in one transaction. A month is closed before the next is signed off, so at most one can still move.
"""

from dataclasses import dataclass
from datetime import date

from waybill.core.errors import UsageError, WaybillError
from waybill.core.wording import command, counted
from waybill.finance import approvals, breaks, review, statement, store
from waybill.finance.months import Month
from waybill.finance.reconciliation import FINANCE, published_now
from waybill.transform import builds
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer

MOST_BREAKS_SHOWN = 10


@dataclass(frozen=True)
class _Period:
    month: Month
    version: int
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
    with published_now(writer) as reader:
        since = approvals.first_day_covered(reader, month)
        _refuse_open_breaks(writer, month, since)
        found = review.review(reader, month, since, writer.settings.timezone, writer.today)
    found.findings += review.held_changes(writer, month)

    warehouse, version = writer.warehouse, writer.published_version
    _build_windows(writer, {period.month: period.version for period in periods} | {month: version})
    with warehouse.transaction():
        log_action(writer, "signoff", str(month), by=by)
        warehouse.execute("delete from finance.signoffs where period = ?", str(month))
        warehouse.execute(
            "insert into finance.signoffs values (?, ?, ?, ?, ?, null, null)",
            *(str(month), version, by, writer.run_id, found.model_dump_json()),
        )
        warehouse.execute("delete from finance.ledger_windows")
        warehouse.execute("insert into finance.ledger_windows by name from analytics.ledger_windows")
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
    rows = writer.warehouse.rows("select period, version, signed_off_by, closed_by from finance.signoffs order by 1")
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


def _refuse_open_breaks(writer: Writer, month: Month, since: date) -> None:
    found = breaks.find(writer, "status = 'open' and event_date between ? and ?", since, month.last_day)
    if not found:
        return
    lines = [f"  {each}" for each in found[:MOST_BREAKS_SHOWN]]
    if len(found) > MOST_BREAKS_SHOWN:
        lines.append(f"  and {len(found) - MOST_BREAKS_SHOWN:,} more, in the table `breaks`")
    has_earlier = any(each.event_date < month.first_day for each in found)
    covers = ", which as the first month covers all before it," if has_earlier else ""
    raise WaybillError(
        f"{month}{covers} has {counted(len(found), 'open break')}, so it was not signed off:\n"
        + "\n".join(lines)
        + f"\nMend the files, or run `{command('resolve', found[0].break_id)} --by WHO --reason WHY`. "
        "--month and --carrier select many."
    )


def _build_windows(writer: Writer, versions: dict[Month, int]) -> None:
    with writer.warehouse.transaction():
        writer.warehouse.execute("delete from finance.freezes")
        for month, version in versions.items():
            writer.warehouse.execute(
                "insert into finance.freezes values (?, ?, ?)", version, str(month.next), month.next.first_day
            )
    builds.build(writer, FINANCE, ["ledger_windows"]).raise_for_errors()
