"""The daily partitions of fct_shipments, by event_date."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import dagster as dg

from waybill.core import clock
from waybill.core.settings import Settings
from waybill.warehouse import Warehouse

RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
UNVERSIONED = dg.DataVersion("by day")
"""The data version of the fact's parents. They change every night, yet each load leaves every day up to date."""


def event_dates(settings: Settings) -> dg.DailyPartitionsDefinition:
    """From start_date to tomorrow, since a row may be dated up to a day after it lands."""
    today = clock.business_date(clock.real_now(), settings.timezone)
    first = min(settings.start_date or date(2020, 1, 1), today - timedelta(days=1))
    return dg.DailyPartitionsDefinition(start_date=first.isoformat(), timezone=settings.timezone, end_offset=2)


def bounds(days: dg.TimeWindowPartitionsDefinition) -> tuple[str, str]:
    first, last = days.get_first_partition_key(), days.get_last_partition_key()
    assert first and last
    return first, last


def nearest_key(days: dg.TimeWindowPartitionsDefinition, day: date) -> str:
    first, last = bounds(days)
    return min(max(day.isoformat(), first), last)


def of_failed_runs(instance: dg.DagsterInstance, since: float) -> Iterator[str]:
    """The days that show as failed. Asking for each day's status takes seconds after a large load."""
    failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=datetime.fromtimestamp(since, UTC))
    for run in instance.get_runs(failed):
        keys = [run.tags.get(tag, run.tags.get("dagster/partition", "")) for tag in RANGE_TAGS]
        # A run may have no partition, or one of the user's own kind.
        with suppress(ValueError):
            first, last = (date.fromisoformat(key).toordinal() for key in keys)
            yield from (date.fromordinal(day).isoformat() for day in range(first, last + 1))


def figures(reader: Warehouse, since_version: int, also: Collection[str]) -> dict[str, dict[str, Any]]:
    """What readers see on each day that has changed since that version, and `also` on these."""
    rows = reader.rows(
        """
        with by_cause as (
            select
                strftime(event_date, '%Y-%m-%d') as day, cause,
                sum(row_delta) as row_count, sum(revenue_delta) as revenue, sum(cost_delta) as carrier_cost,
                sum(rows_changed) filter (version > $1) as rows_changed
            from changes
            group by all
        )
        select
            day, coalesce(sum(row_count), 0), coalesce(sum(revenue), 0), coalesce(sum(carrier_cost), 0),
            (select coalesce(max(version), 0) from versions),
            map_from_entries(list((cause, rows_changed) order by cause) filter (rows_changed > 0))
        from by_cause
        full join (select unnest($2::varchar[]) as day, true as is_asked) using (day)
        group by day
        having bool_or(is_asked or rows_changed > 0)
        order by day
        """,
        *(since_version, list(also)),
    )
    return {
        day: {
            "dagster/row_count": count,
            "revenue": float(revenue),
            "carrier_cost": float(cost),
            "version": version,
            "rows_changed": dg.MetadataValue.json(by_cause or {}),
        }
        for day, count, revenue, cost, version, by_cause in rows
    }


def provenance(version: dg.DataVersion, parents: Iterable[dg.AssetKey]) -> dict[str, str]:
    """The tags that Dagster gives a run's own partition, for the other days that the run changed.

    Without them it compares times, and a day would show as unsynced after the next load that left it alone.
    """
    tags = {"dagster/data_version": version.value, "dagster/code_version": UNVERSIONED.value}
    for name in (key.to_user_string() for key in parents):
        tags |= {f"dagster/input_data_version/{name}": UNVERSIONED.value, f"dagster/input_event_pointer/{name}": "NULL"}
    return tags
