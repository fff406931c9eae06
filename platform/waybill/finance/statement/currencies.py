"""What of a period was in which currency. A period that has only the home's gets neither table."""

from waybill.finance.breaks import NO_CARRIER
from waybill.finance.calendar import Period
from waybill.finance.statement.table import Table
from waybill.warehouse import Warehouse


def booked(reader: Warehouse, period: Period, version: int, home: str) -> Table | None:
    """An amount that lacks its rate is in no column, as it is in no total."""
    rows = reader.rows(
        """
        with booked as (
            select distinct version, event_date from bookings where period = $1 and version <= $2
        ),
        sums as (
            select currency, cost_currency,
                sum(sign * original_revenue) filter (revenue is not null) as own_revenue,
                sum(sign * revenue) as revenues,
                sum(sign * original_carrier_cost) filter (carrier_cost is not null) as own_cost,
                sum(sign * carrier_cost) as costs
            from shipment_changes semi join booked using (version, event_date) group by currency, cost_currency
        )
        select currency, coalesce(sum(columns(* exclude (currency))), 0)
        from (
            select currency, own_revenue, revenues from sums
            union all by name select cost_currency as currency, own_cost, costs from sums
        )
        group by currency order by currency != $3, currency
        """,
        *(period.name, version, home),
    )
    rows = [row for row in rows if any(row[1:])]
    if all(row[0] == home for row in rows):
        return None
    return Table(
        "Currencies",
        {
            "Currency": "text",
            "Revenue in it": "foreign",
            f"Revenue in {home}": "money",
            "Carrier cost in it": "foreign",
            f"Carrier cost in {home}": "money",
        },
        rows,
        has_total=True,
    )


def revalued(reader: Warehouse, period: Period, home: str) -> Table | None:
    rows = reader.rows(
        f"""
        select coalesce(carrier_id, '{NO_CARRIER}'), currency, original_closing, booked,
            rate / per, rate_date, closing, closing - booked
        from accruals_by_currency where period = ? and (original_closing != 0 or booked != 0)
        order by closing desc, carrier_id, currency
        """,
        period.name,
    )
    if not rows:
        return None
    return Table(
        "Revaluation",
        {
            "Carrier": "text",
            "Currency": "text",
            "Accrued in it": "foreign",
            f"As booked, in {home}": "money",
            "Closing rate": "rate",
            "Rate of": "date",
            f"Revalued, in {home}": "money",
            "Unrealised loss or gain": "change",
        },
        rows,
        has_total=True,
    )
