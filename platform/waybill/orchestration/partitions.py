"""The daily partitions of fct_shipments, by event_date."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

import dagster as dg
import duckdb

from waybill.core import clock
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.warehouse import Warehouse, completeness
from waybill.warehouse.reader import read_record

RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
MOST_EMPTY_DAYS = 366
"""That one load records unasked. One stray date would otherwise cost it minutes."""


@dataclass(frozen=True)
class Span:
    """From the first day that has facts to the last."""

    first: date | None = None
    last: date | None = None

    def __contains__(self, day: date) -> bool:
        return bool(self.first and self.last and self.first <= day <= self.last)


def span(record: Warehouse, version: int | None = None) -> Span:
    [days] = record.rows(
        """
        select min(event_date), max(event_date)
        from (
            select event_date from published.changes where version <= coalesce(?, version)
            group by all having sum(row_delta) > 0
        )
        """,
        version,
    )
    return Span(*days)


def event_dates(home: Home, record: Warehouse | None = None) -> dg.DailyPartitionsDefinition:
    """From start_date, or else the earliest fact, to yesterday. A day that hasn't ended would always be missing."""
    settings = home.settings()
    yesterday = clock.business_date(clock.real_now(), settings.timezone) - timedelta(days=1)
    first = settings.start_date or (span(record) if record else _published_span(home)).first or yesterday
    return dg.DailyPartitionsDefinition(start_date=min(first, yesterday).isoformat(), timezone=settings.timezone)


def _published_span(home: Home) -> Span:
    # Where the record is damaged, the jobs must still load, and each then says so.
    with suppress(WaybillError, duckdb.Error), read_record(home) as record:
        return span(record)
    return Span()


def nearest_key(days: dg.TimeWindowPartitionsDefinition, day: date) -> str:
    first, last = days.get_first_partition_key(), days.get_last_partition_key()
    assert first and last
    return min(max(day.isoformat(), first), last)


def _between(first: date, last: date) -> list[date]:
    return [date.fromordinal(day) for day in range(first.toordinal(), last.toordinal() + 1)]


def of_run(run: dg.DagsterRun) -> list[date]:
    # A run may have no partition, or one of the user's own kind.
    with suppress(ValueError):
        keys = (run.tags.get(tag, run.tags.get("dagster/partition", "")) for tag in RANGE_TAGS)
        return _between(*map(date.fromisoformat, keys))
    return []


def of_failed_runs(instance: dg.DagsterInstance, since: float) -> Iterator[date]:
    """The days that show as failed. Asking for each day's status takes seconds after a large load."""
    failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=datetime.fromtimestamp(since, UTC))
    for run in instance.get_runs(failed):
        yield from of_run(run)


def newly_empty(record: Warehouse, since_version: int) -> list[date]:
    """The days without rows that have come to lie between two with some."""
    then, now = span(record, since_version), span(record)
    if not (now.first and now.last) or then == now:
        return []
    changed = set(record.column("select distinct event_date from published.changes"))
    return [day for day in _between(now.first, now.last) if day not in then and day not in changed][-MOST_EMPTY_DAYS:]


def figures(record: Warehouse, since_version: int, also: Collection[date]) -> dict[date, dict[str, Any]]:
    """What readers see on each day that has changed since that version, and `also` on these."""
    rows = record.rows(
        """
        with by_cause as (
            select
                event_date as day, cause,
                sum(row_delta) as row_count, sum(revenue_delta) as revenue, sum(cost_delta) as carrier_cost,
                sum(rows_changed) filter (version > $1) as rows_changed
            from published.changes
            group by all
        )
        select
            day, coalesce(sum(row_count), 0), coalesce(sum(revenue), 0), coalesce(sum(carrier_cost), 0),
            (select coalesce(max(version), 0) from published.versions),
            map_from_entries(list((cause, rows_changed) order by cause) filter (rows_changed > 0))
        from by_cause
        full join (select unnest($2::date[]) as day, true as is_asked) using (day)
        group by day
        having bool_or(is_asked or rows_changed > 0)
        order by day
        """,
        *(since_version, list(also)),
    )
    estimates = _estimates(record) if rows else {}
    return {
        day: {
            "dagster/row_count": count,
            "revenue": float(revenue),
            "carrier_cost": float(cost),
            "version": version,
            "rows_changed": dg.MetadataValue.json(by_cause or {}),
            **estimates.get(day, {}),
        }
        for day, count, revenue, cost, version, by_cause in rows
    }


def _estimates(record: Warehouse) -> dict[date, dict[str, Any]]:
    found = completeness.estimates(record)
    return {
        day.event_date: {
            "estimated_on": str(found.as_of),
            "percent_complete": round(100.0 * day.share, 1),
            "expected_rows": day.expected_rows,
            **{
                name: round(float(amount), 2)
                for name in ("expected_revenue", "revenue_low", "revenue_high")
                if (amount := getattr(day, name)) is not None
            },
        }
        for day in found.days
    }
