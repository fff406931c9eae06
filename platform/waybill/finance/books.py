"""What holds a frozen period still: where the books start, and the sums that each sign-off froze."""

from datetime import date
from decimal import Decimal

from waybill.core.errors import UsageError
from waybill.finance import calendar, parts
from waybill.finance.calendar import BEGINNING, DAY, Period
from waybill.warehouse import Warehouse
from waybill.warehouse.writer import Writer


def follow_settings(writer: Writer) -> None:
    """Take over `books_start`, unless that would move a frozen period."""
    warehouse, wanted = writer.warehouse, writer.settings.books_start
    in_force: date | None = warehouse.value("from finance.books")
    if wanted == in_force:
        return
    moved = warehouse.value(
        """
        select signoffs.period
        from finance.signoffs inner join published.changes
            on changes.version <= signoffs.version and event_date <= signoffs.end_date
        where event_date >= ? and event_date < ?
        group by signoffs.period, signoffs.end_date, event_date, carrier_id
        having sum(revenue_delta) != 0 or sum(cost_delta) != 0
        order by signoffs.end_date limit 1
        """,
        *sorted((wanted or BEGINNING, in_force or BEGINNING)),
    )
    if moved:
        raise UsageError(
            f"{writer.home.settings_file}: {f'books_start = {wanted}' if wanted else 'removing books_start'} "
            f"would change what was frozen when {moved} was signed off. "
            + (f"Put back books_start = {in_force}." if in_force else "Remove it, or give an earlier date.")
        )
    with warehouse.transaction():
        warehouse.execute("delete from finance.books")
        warehouse.execute("insert into finance.books values (?)", wanted)


_COVERED = "(from finance.calendar where end_date > $1 and end_date <= $2)"


def _span(warehouse: Warehouse, period: Period) -> tuple[date, date]:
    """The parameters of _COVERED, for the period and any that its sign-off covers."""
    before = warehouse.value("select max(end_date) from finance.signoffs where end_date < ?", period.first_day)
    return before or BEGINNING - DAY, period.last_day


def freeze_revaluations(writer: Writer, period: Period) -> Decimal:
    """Call it in the sign-off's transaction, while the period is open. Returns what exchange adds to its accrual."""
    warehouse, covered = writer.warehouse, f"period in (select period from {_COVERED})"
    span = _span(warehouse, period)
    warehouse.execute(f"delete from finance.revaluations where {covered}", *span)
    warehouse.execute(f"insert into finance.revaluations from main.accruals_by_currency where {covered}", *span)
    exchange = "select sum(realized + closing - booked) from finance.revaluations where period = ?"
    return warehouse.value(exchange, period.name) or Decimal(0)


def freeze_parts(writer: Writer, period: Period) -> None:
    """Call it in the sign-off's transaction, while the period is open."""
    warehouse = writer.warehouse
    covered = f"period in (select period from {_COVERED})"
    warehouse.execute(f"delete from finance.parts where {covered}", *_span(warehouse, period))
    warehouse.execute(f"insert into finance.parts {parts.of_open_periods(warehouse, period)}")


def freeze_positions(writer: Writer, name: Period | str, days: str = "finance.reconciliation") -> None:
    """Call it in the transaction that records the sign-off."""
    warehouse = writer.warehouse
    period = calendar.find(warehouse, name)
    span = _span(warehouse, period)
    warehouse.execute(f"delete from finance.positions where period in (select period from {_COVERED})", *span)
    warehouse.execute(
        f"""
        insert into finance.positions
        select period, carrier_id, sum(fact_cost), sum(invoiced), sum(settled)
        from {_COVERED} inner join {days} on event_date <= end_date
        group by period, carrier_id
        """,
        *span,
    )
    warehouse.execute("update finance.signoffs set has_positions = true where period = ?", period.name)
