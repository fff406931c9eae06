"""The calendar that its files make together, and whether it would be sound with one more of them, or one less."""

from collections.abc import Iterator
from itertools import groupby

from waybill.core.errors import WaybillError
from waybill.core.periods import DAY, Period, first_fault
from waybill.warehouse import raw
from waybill.warehouse.raw import Rows
from waybill.warehouse.writer import Writer


def fault(writer: Writer, new: Rows | None = None) -> str | None:
    """Of the files that count, after which the new one comes."""
    periods = standing(writer, new)
    return next(_moves(writer, periods), None) or first_fault(periods)


def require_sound(writer: Writer, refusal: str) -> None:
    """Call it in the transaction that changes which files count, and which the error undoes."""
    if cause := fault(writer):
        raise WaybillError(f"{refusal}, so nothing changed: {cause}")


def standing(writer: Writer, new: Rows | None = None) -> list[Period]:
    """A period gives way to a later file that has its name, or all of its days."""
    warehouse = writer.warehouse
    stored = raw.scan(raw.files(warehouse, writer.home, "calendar"), raw.columns(warehouse, "calendar"))
    rows = warehouse.rows(
        f"""
        select reading_id, period, start_date, end_date, 'line ' || line || ' of ' || path
        from {stored} inner join raw.reading_states using (reading_id)
        where is_live and reason is null order by delivery_order desc
        """
    )
    if new:
        own = "reading_id, period, start_date, end_date, 'line ' || line"
        rows = warehouse.rows(f"select {own} from {new.relation} where reason is null") + rows
    standing: dict[str, Period] = {}
    for _, of_a_file in groupby(rows, lambda row: row[0]):
        later = list(standing.values())
        for period in (Period(*row[1:]) for row in of_a_file):
            shared = (min(period.end, each.end) - max(period.start, each.start) for each in later)
            if sum(max(span.days + 1, 0) for span in shared) <= (period.end - period.start).days:
                standing.setdefault(period.name.casefold(), period)
    return sorted(standing.values(), key=lambda period: period.start)


def _moves(writer: Writer, periods: list[Period]) -> Iterator[str]:
    """A frozen period keeps its dates. So must a calendar month that the first period cut short."""
    rows = writer.warehouse.rows(
        "select period, start_date, end_date, is_fiscal from finance.calendar "
        "where end_date <= (select max(end_date) from finance.signoffs) order by start_date"
    )
    if not rows:
        return
    frozen = {name.casefold(): Period(name, start, end) for name, start, end, _ in rows}
    last = rows[-1][2]
    remedy = f"Periods up to {last} are signed off: keep their dates, and change only those from {last + DAY} on."
    for period in periods:
        sharing = (each for each in frozen.values() if each.start <= period.end and period.start <= each.end)
        for other in filter(None, (frozen.get(period.name.casefold()), *sharing)):
            if (other.start, other.end) != (period.start, period.end):
                yield f"{period} would change the frozen period {other}. {remedy}"
    starts = {period.start for period in periods}
    for name, start, end, is_fiscal in rows:
        if start not in starts if is_fiscal else (end + DAY).day != 1 and end + DAY not in starts:
            yield f"the frozen period {Period(name, start, end)} would lose its dates. {remedy}"
