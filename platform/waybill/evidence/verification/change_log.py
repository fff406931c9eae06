"""Checks that the log takes each version to the next, and that the ledger sums to the fact."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from waybill.core.sqltext import identifier
from waybill.core.wording import date_ranges, listed
from waybill.evidence.row_changes import declared_names
from waybill.evidence.verification import digests
from waybill.evidence.verification.findings import RESTORE_HOME, Fault, Findings, backfill
from waybill.warehouse import Warehouse

log = logging.getLogger(__name__)

_BOOKED = """(
    select event_date, carrier_id, revenue, carrier_cost from ledger
    union all select event_date, carrier_id, revenue_delta, cost_delta from bookings where period is null
)"""
"""Dates after the calendar's end are in no ledger."""


def check(kept: Warehouse, findings: Findings) -> None:
    log.info("Checking the change log")
    rows = "published.change_log"
    findings.record(
        "the logged changes lead from each version to the next",
        [*_unmatched_removals(kept, rows), *_wrong_sums(kept, rows), *_wrong_totals(kept)],
    )
    findings.record("the fact that readers see, and its day totals, equal the log", _compaction_faults(kept))
    findings.record("the ledger sums to the fact on each date and carrier", _ledger_faults(kept))
    findings.record("nothing was booked to a period after its sign-off", _moved_periods(kept))


def _unmatched_removals(kept: Warehouse, rows: str) -> Iterator[Fault]:
    """A version's fact is all rows added less all removed. It differs from the last by just the logged rows if each
    removal takes out one row that was there, with the values that the log gives."""
    origin = ", ".join(("event_date", *digests.FACT_ORIGIN))
    whole = (*digests.FACT_VALUES, *digests.as_stated(kept, rows), *digests.FACT_ORIGIN, "restated_at is null")
    found = kept.rows(
        f"""
        with log as not materialized (
            select {origin}, version, sign, hash({", ".join(whole)}) as content from {rows}
        )
        select distinct max(version), event_date
        from log semi join (from log where sign = -1) using ({origin})
        group by {origin}
        having count(*) != 2 or sum(sign) != 0 or min(content) != max(content) or sum(sign * version) >= 0
        """
    )
    for version, days in _by_version(found):
        yield Fault(f"Version {version} removes rows that the one before it lacks, on {days}.", RESTORE_HOME)


def _wrong_sums(kept: Warehouse, rows: str) -> Iterator[Fault]:
    of_rows = f"""
        select version, event_date, carrier_id, cause, sum(sign), sum(sign * revenue), sum(sign * cost)
        from (
            select version, event_date, carrier_id, cause, sign,
                coalesce(revenue, 0) as revenue, coalesce(carrier_cost, 0) as cost
            from {rows}
        )
        group by all
    """
    recorded = "select version, event_date, carrier_id, cause, row_delta, revenue_delta, cost_delta from changes"
    for version, days in _by_version(digests.differing(kept, of_rows, recorded, "version, event_date")):
        yield Fault(f"In version {version}, `changes` is not the sum of the changed rows on {days}.", RESTORE_HOME)


def _wrong_totals(kept: Warehouse) -> Iterator[Fault]:
    wrong = kept.column(
        """
        with steps as (
            select version, sum(row_delta) as row_delta, sum(revenue_delta) as revenue_delta,
                sum(cost_delta) as cost_delta
            from changes group by version
        )
        select version from versions left join steps using (version)
        window so_far as (order by version)
        qualify
            version != row_number() over so_far
            or row_count != coalesce(sum(row_delta) over so_far, 0)
            or revenue != coalesce(sum(revenue_delta) over so_far, 0)
            or carrier_cost != coalesce(sum(cost_delta) over so_far, 0)
        order by version
        """
    )
    if wrong:
        yield Fault(f"The totals of version {listed(map(str, wrong))} are not the sum of the changes.", RESTORE_HOME)


def _compaction_faults(kept: Warehouse) -> Iterator[Fault]:
    declared, values = declared_names(kept), [*digests.FACT_VALUES, *digests.as_stated(kept, "fct_shipments")]
    shown = digests.digest("fct_shipments", "event_date", [*values, *map(identifier, declared)])
    logged = digests.digest(digests.LOGGED_FACTS, "event_date", [*values, *(f"declared_{name}" for name in declared)])
    if days := [day for (day,) in digests.differing(kept, shown, logged, "event_date")]:
        yield Fault(f"fct_shipments is not what the change log gives on {date_ranges(days)}.", backfill(days))
    counted_again = digests.day_totals("fct_shipments")
    if days := [day for (day,) in digests.differing(kept, "from published.member_days", counted_again, "event_date")]:
        yield Fault(f"The recorded day totals differ from the fact on {date_ranges(days)}.", backfill(days))


def _ledger_faults(kept: Warehouse) -> Iterator[Fault]:
    booked, facts = (
        f"""
        select event_date, carrier_id, coalesce(sum(revenue), 0) as revenues, coalesce(sum(carrier_cost), 0) as costs
        from {table} where event_date >= coalesce((select starts_on from finance.books), '1900-01-01')
        group by all having revenues != 0 or costs != 0
        """
        for table in (_BOOKED, "fct_shipments")
    )
    if days := [day for (day,) in digests.differing(kept, booked, facts, "event_date")]:
        yield Fault(f"The ledger does not sum to the fact on {date_ranges(days)}.", RESTORE_HOME)


def _moved_periods(kept: Warehouse) -> Iterator[Fault]:
    for period, frozen_at, version in kept.rows(
        """
        select period, periods.version, min(bookings.version)
        from periods inner join bookings using (period)
        where bookings.version > periods.version group by all order by all
        """
    ):
        yield Fault(f"{period} was frozen at version {frozen_at}, and version {version} is booked to it.", RESTORE_HOME)


def _by_version(rows: list[tuple[int, date]]) -> list[tuple[int, str]]:
    days = defaultdict(list)
    for version, day in rows:
        days[version].append(day)
    return [(version, date_ranges(days[version])) for version in sorted(days)]
