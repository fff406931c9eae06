"""What a period's invoiced, variance and tax are made of.

As in `accruals`, a frozen period keeps what it had at its sign-off, and all that has changed on its dates since then
falls into the first open one. Periods that an earlier release froze have no parts.
"""

from waybill.core.sqltext import literal
from waybill.finance import calendar
from waybill.finance.calendar import BEGINNING, DAY, Period
from waybill.warehouse import Warehouse

_BY_DATE = """
    select event_date, carrier_id, 'variance' as measure, kind as item, null as shipment_id, amount from variances
    union all
    select event_date, carrier_id, if(is_credit, 'credit', 'charge'), invoice_id, shipment_id, amount
    from booked_invoices
    union all
    select event_date, carrier_id, 'tax', invoice_id, null, amount from tax_lines
    where event_date >= coalesce((select max(starts_on) from finance.books), event_date)
"""


def of_open_periods(reader: Warehouse, last: Period) -> str:
    """A query, with the columns of finance.parts."""
    first_open = literal(calendar.frozen_through(reader) + DAY)
    without = reader.value("select max(end_date) from finance.signoffs where has_parts is null") or BEGINNING - DAY
    return f"""
        select period, carrier_id, measure, item, shipment_id, sum(amount) as amount
        from (
            select greatest(event_date, {first_open}) as day, * exclude (event_date) from ({_BY_DATE})
            where event_date > {literal(without)} and event_date <= {literal(last.last_day)}
            union all
            select {first_open}, * exclude (period) replace (-amount as amount) from finance.parts
        )
        inner join finance.calendar on day between start_date and end_date
        group by all having sum(amount) != 0
    """


def up_to(reader: Warehouse, last: Period) -> str:
    """A query for this period's and all earlier ones'."""
    is_open = last.last_day > calendar.frozen_through(reader)
    return "from finance.parts" + (f" union all {of_open_periods(reader, last)}" if is_open else "")
