"""The statement's money. Every figure is a sum of the published `bookings`, up to one version."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from waybill.finance.breaks import NO_CARRIER
from waybill.finance.calendar import DAY, Period
from waybill.finance.statement.table import Kind, Table
from waybill.warehouse import Warehouse

# $1 is the period and $2 the version, in every query here.
_BOOKED = "(select * from bookings where period = $1 and version <= $2)"
_CARRIER = f"coalesce(carrier_id, '{NO_CARRIER}')"

_STEPS = {
    "new": ("First published", "Events that were reported on time, and all of the first load"),
    "late": ("Late events", "Reported after their day had been published"),
    "correction": ("Corrections", "The carrier changed an amount, a date or the carrier"),
    "void": ("Voids", "The carrier cancelled an event"),
    "reference_change": ("Rates and tariffs", "A price list or an exchange rate came late, or was corrected"),
    "withdrawal": ("Withdrawn files", "A file was taken out or put back"),
    "rebuild": ("Rebuilds", "Settings or code changed, or files were read again"),
    "adjustment": ("Adjustments", "Changes to earlier {noun}s that were already signed off"),
}
DELAYS = {"1 day late": (1, 1), "2 to 3 days": (2, 3), "4 to 7 days": (4, 7), "Over 7 days": (8, 1_000_000)}


@dataclass(frozen=True)
class Totals:
    """What is booked to the period, adjustments included, and the adjustments' part of it."""

    revenue: Decimal
    carrier_cost: Decimal
    adjusted_revenue: Decimal
    adjusted_cost: Decimal
    variance: Decimal

    @property
    def margin(self) -> Decimal:
        return self.revenue - self.carrier_cost - self.variance


def totals(reader: Warehouse, period: Period, version: int) -> Totals:
    [sums] = reader.rows(
        f"""
        select sum(revenue_delta), sum(cost_delta),
            sum(revenue_delta) filter (is_adjustment), sum(cost_delta) filter (is_adjustment),
            (select sum(variance) from accruals where period = $1)
        from {_BOOKED}
        """,
        *(period.name, version),
    )
    return Totals(*(amount or Decimal(0) for amount in sums))


def changed_since(reader: Warehouse, period: Period, version: int, since: date) -> tuple[Decimal, Decimal]:
    [(revenue, cost)] = reader.rows(
        "select coalesce(sum(revenue_delta), 0), coalesce(sum(cost_delta), 0) from bookings "
        "where event_date between ? and ? and version > ?",
        *(since, period.last_day, version),
    )
    return revenue, cost


def invoiced_since(reader: Warehouse, period: Period) -> Decimal:
    """For a frozen period's parcels and earlier ones, after its sign-off."""
    invoiced: Decimal = reader.value(
        "select (select coalesce(sum(invoiced), 0) from reconciliation where event_date <= ?) "
        "- (select coalesce(sum(invoiced), 0) from finance.positions where period = ?)",
        *(period.last_day, period.name),
    )
    return invoiced


def by_carrier(reader: Warehouse, period: Period, version: int) -> Table:
    rows = reader.rows(
        f"""
        with names as (
            select carrier_id, arg_max(carrier_name, effective_start) as name
            from published.dim_carrier where version = $2 and effective_start < $3 group by carrier_id
        )
        select {_CARRIER}, any_value(name), sum(if(is_adjustment, 0, row_delta)) as events,
            sum(revenue_delta) as revenue, sum(cost_delta) as cost, sum(variance) as varied, revenue - cost - varied,
            sum(if(is_adjustment, revenue_delta, 0)) as adjusted_revenue,
            sum(if(is_adjustment, cost_delta, 0)) as adjusted_cost
        from (
            select carrier_id, is_adjustment, row_delta, revenue_delta, cost_delta, 0 as variance from {_BOOKED}
            union all select carrier_id, false, 0, 0, 0, variance from accruals where period = $1
        )
        left join names using (carrier_id)
        group by carrier_id
        having events != 0 or varied != 0 or revenue != 0 or cost != 0
            or adjusted_revenue != 0 or adjusted_cost != 0
        order by revenue desc, cost desc, carrier_id
        """,
        *(period.name, version, period.last_day + DAY),
    )
    return Table(
        "By carrier",
        {
            "Carrier": "text",
            "Name": "text",
            "Events": "count",
            "Revenue": "money",
            "Carrier cost": "money",
            "Variance": "change",
            "Margin": "money",
            "Adjustments in revenue": "change",
            "Adjustments in cost": "change",
        },
        rows,
        has_total=True,
    )


def by_day(reader: Warehouse, period: Period, version: int) -> Table:
    sums = {
        day: rest
        for day, *rest in reader.rows(
            f"""
            select event_date, sum(row_delta), sum(revenue_delta), sum(cost_delta), sum(revenue_delta - cost_delta)
            from {_BOOKED} where not is_adjustment group by event_date
            """,
            *(period.name, version),
        )
    }
    return Table(
        "By day",
        {
            "Date": "date",
            "Events": "count",
            "Revenue": "money",
            "Carrier cost": "money",
            "Margin before variance": "money",
        },
        [(day, *sums.get(day, [0, *[Decimal(0)] * 3])) for day in period.days],
        has_total=True,
    )


def bridge(reader: Warehouse, period: Period, version: int) -> Table:
    """The first row is what was first published, and the total is what is booked."""
    sums = {
        step: rest
        for step, *rest in reader.rows(
            f"""
            select bridge_step, sum(rows_changed), sum(revenue_delta), sum(cost_delta) from {_BOOKED} group by all
            """,
            *(period.name, version),
        )
    }
    return Table(
        "Bridge",
        {"Step": "text", "What it is": "text", "Rows changed": "count", "Revenue": "money", "Carrier cost": "money"},
        [
            (title, what.format(noun=period.noun), *sums.get(step, [0, Decimal(0), Decimal(0)]))
            for step, (title, what) in _STEPS.items()
            if step in sums or step == "new"
        ],
        has_total=True,
    )


def adjustments(reader: Warehouse, period: Period, version: int) -> Table:
    rows = reader.rows(
        f"""
        select own.period, {_CARRIER},
            replace(string_agg(distinct cause, ', ' order by cause), 'reference_change', 'rates and tariffs'),
            sum(revenue_delta), sum(cost_delta)
        from {_BOOKED} inner join finance.calendar as own on event_date between start_date and end_date
        where is_adjustment and (revenue_delta != 0 or cost_delta != 0)
        group by own.period, start_date, carrier_id order by start_date, abs(sum(revenue_delta)) desc, 2
        """,
        *(period.name, version),
    )
    return Table(
        "Adjustments",
        {
            f"{period.noun.title()} of the events": "text",
            "Carrier": "text",
            "Causes": "text",
            "Revenue": "change",
            "Carrier cost": "change",
        },
        rows,
        has_total=True,
    )


def earlier_periods(reader: Warehouse, period: Period, version: int, since: date) -> Table:
    rows = reader.rows(
        """
        select period, sum(revenue_delta), sum(cost_delta) from bookings inner join finance.calendar using (period)
        where end_date < $1 and version <= $2 and event_date >= $3 group by period, end_date order by end_date
        """,
        *(period.first_day, version, since),
    )
    columns: dict[str, Kind] = {period.noun.title(): "text", "Revenue": "money", "Carrier cost": "money"}
    return Table(f"Earlier {period.noun}s", columns, rows, has_total=True)


def lateness(reader: Warehouse, period: Period, version: int) -> Table:
    """Latest carriers first."""
    buckets = (f"sum(if(days_late between {least} and {most}, row_count, 0))" for least, most in DELAYS.values())
    rows = reader.rows(
        f"""
        select {_CARRIER}, sum(if(days_late = 0, row_count, 0)), {", ".join(buckets)},
            sum(if(days_late > 0, row_count, 0)) / sum(row_count) as late_share
        from lateness where period = $1 and version <= $2 group by carrier_id order by late_share desc, carrier_id
        """,
        *(period.name, version),
    )
    return Table(
        "Lateness",
        {"Carrier": "text", "On time": "count", **dict.fromkeys(DELAYS, "count"), "Share late": "share"},
        rows,
        has_total=True,
    )


def ledger(reader: Warehouse, period: Period, version: int) -> Table:
    rows = reader.rows(
        f"""
        select event_date, {_CARRIER}, if(is_adjustment, 'yes', 'no'),
            sum(revenue_delta) as revenue, sum(cost_delta) as cost
        from {_BOOKED} group by event_date, carrier_id, is_adjustment
        having revenue != 0 or cost != 0 order by 1, 2
        """,
        *(period.name, version),
    )
    return Table(
        "Ledger",
        {"Date": "date", "Carrier": "text", "Adjustment": "text", "Revenue": "money", "Carrier cost": "money"},
        rows,
        has_total=True,
    )
