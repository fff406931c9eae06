"""What holds a frozen month still: where the books start, and the sums that each sign-off froze."""

from datetime import date

from waybill.core.errors import UsageError
from waybill.finance.months import BEGINNING, Month
from waybill.warehouse.writer import Writer


def follow_settings(writer: Writer) -> None:
    """Take over `books_start`, unless that would move a frozen month."""
    warehouse, wanted = writer.warehouse, writer.settings.books_start
    in_force: date | None = warehouse.value("from finance.books")
    if wanted == in_force:
        return
    moved = warehouse.value(
        """
        select signoffs.period
        from finance.signoffs inner join published.changes
            on changes.version <= signoffs.version and strftime(event_date, '%Y-%m') <= signoffs.period
        where event_date >= ? and event_date < ?
        group by signoffs.period, event_date, carrier_id
        having sum(revenue_delta) != 0 or sum(cost_delta) != 0
        order by signoffs.period limit 1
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


def freeze_positions(writer: Writer, month: Month, days: str = "finance.reconciliation") -> None:
    """For the month and any that its sign-off covers. Call it in the transaction that records the sign-off."""
    after = writer.warehouse.value(
        "select coalesce(max(period), '') from finance.signoffs where period < ?", str(month)
    )
    writer.warehouse.execute("delete from finance.positions where period > ?", after)
    writer.warehouse.execute(
        f"""
        insert into finance.positions
        select strftime(first_day, '%Y-%m') as period, carrier_id, sum(fact_cost), sum(invoiced), sum(settled)
        from (select unnest(generate_series($1::date, $2::date, interval 1 month)) as first_day)
        inner join {days} on event_date <= last_day(first_day)
        where period > $3
        group by period, carrier_id
        """,
        *(BEGINNING, month.first_day, after),
    )
    writer.warehouse.execute("update finance.signoffs set has_positions = true where period = ?", str(month))
