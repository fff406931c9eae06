"""Reads the view `completeness` for all carriers together, as `status`, the partitions and the statement show it."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from waybill.warehouse.connection import Warehouse

_LEAST_LOAD_DAYS = 8
"""With fewer the view can have no estimate, and planning it would take a good part of a small load."""


@dataclass(frozen=True)
class Day:
    """A carrier without an estimate counts as it stands."""

    event_date: date
    row_count: int
    expected_rows: int
    revenue: Decimal
    expected_revenue: Decimal
    revenue_low: Decimal | None
    """The carriers' ranges added up, which errs on the wide side. None while one of them has too little past."""
    revenue_high: Decimal | None

    @property
    def share(self) -> float:
        """Of its expected rows."""
        return self.row_count / self.expected_rows if self.expected_rows > 0 else 1


@dataclass(frozen=True)
class Estimates:
    days: list[Day] = field(default_factory=list)
    """Those that have one, the latest first."""
    as_of: date | None = None
    carriers_without: int = 0
    ranges_tried: int = 0
    ranges_held: int = 0


def estimates(record: Warehouse) -> Estimates:
    """A record of an earlier release has none."""
    if not record.value(
        "select count(distinct clock::date) >= ? and exists (from published.definitions where name = 'completeness' "
        "and not is_own) from control.runs",
        _LEAST_LOAD_DAYS,
    ):
        return Estimates()
    [(days, *rest)] = record.rows(
        """
        with found as materialized (from main.completeness),

        days as (
            select
                event_date, sum(row_count), sum(coalesce(expected_rows, row_count)),
                sum(revenue), sum(coalesce(expected_revenue, revenue)),
                if(count(revenue_low) = count(expected_revenue), sum(coalesce(revenue_low, revenue)), null),
                if(count(revenue_high) = count(expected_revenue), sum(coalesce(revenue_high, revenue)), null)
            from found group by event_date having count(expected_rows) > 0
        ),

        carriers as (
            select
                max(as_of) as as_of, count(expected_rows) = 0 as is_without,
                max(ranges_tried) as tried, max(ranges_held) as held
            from found group by carrier_id
        )

        select
            (select list(days order by event_date desc) from days),
            max(as_of), count_if(is_without), sum(tried), sum(held)
        from carriers
        """
    )
    return Estimates([Day(*day.values()) for day in days], *rest) if days else Estimates()
