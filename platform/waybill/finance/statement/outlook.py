"""The statement's section on what has yet to arrive. It is an estimate, and no other figure rests on it."""

from dataclasses import dataclass, field
from decimal import Decimal

from waybill.finance.calendar import Period
from waybill.finance.statement.charts import Scale
from waybill.finance.statement.table import Kind, Table
from waybill.warehouse import Warehouse, completeness
from waybill.warehouse.completeness import Day, Estimates

DAYS_IN_THE_CHART = 14

_COLUMNS: dict[str, Kind] = {
    **{"Date": "date", "Rows": "count", "Expected rows": "count"},
    **{"Revenue": "money", "Expected revenue": "money", "Low": "money", "High": "money"},
}


@dataclass(frozen=True)
class Bar:
    """Each part has its start and length, in percent."""

    day: Day
    arrived: tuple[float, float]
    to_come: tuple[float, float]
    likely: tuple[float, float] | None


@dataclass(frozen=True)
class Outlook(Table):
    days: list[Day] = field(default_factory=list)
    """The period's dates that may still change."""
    estimates: Estimates = field(default_factory=Estimates)

    @property
    def has_revenue(self) -> bool:
        """Without any, the chart is of rows."""
        return any(day.expected_revenue for day in self.days)

    @property
    def bars(self) -> list[Bar]:
        days = self.days[-DAYS_IN_THE_CHART:]
        marks = [self._marks(day) for day in days]
        every = [0.0, *(mark for each in marks for mark in each)]
        scale = Scale(min(every), max(every))
        return [
            Bar(day, scale.span(0, so_far), scale.span(so_far, expected), scale.span(*ends) if ends else None)
            for day, (so_far, expected, *ends) in zip(days, marks, strict=True)
        ]

    def _marks(self, day: Day) -> list[float]:
        if not self.has_revenue:
            return [day.row_count, day.expected_rows]
        amounts = (day.revenue, day.expected_revenue, day.revenue_low, day.revenue_high)
        return [float(amount) for amount in amounts if amount is not None]


def outlook(reader: Warehouse, period: Period) -> Outlook:
    """As of the last load, also for a period that is frozen."""
    estimates = completeness.estimates(reader)
    days = [
        day
        for day in reversed(estimates.days)
        if period.first_day <= day.event_date <= period.last_day
        and (day.expected_rows != day.row_count or _in_cents(day.expected_revenue - day.revenue))
    ]
    rows = [
        (
            *(day.event_date, day.row_count, day.expected_rows, day.revenue),
            *map(_in_cents, (day.expected_revenue, day.revenue_low, day.revenue_high)),
        )
        for day in days
    ]
    has_all_ranges = all(day.revenue_low is not None for day in days)
    return Outlook("Yet to arrive", _COLUMNS, rows, has_all_ranges, days, estimates)


def _in_cents(amount: Decimal | None) -> Decimal | None:
    return None if amount is None else round(amount, 2)
