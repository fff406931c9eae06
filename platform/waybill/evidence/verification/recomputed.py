"""Holds the published fact and dimension, and the writer's copies of them, against the replay."""

import logging
from collections.abc import Iterator
from datetime import date

from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.core.wording import counted, date_ranges, listed
from waybill.evidence.access import change_log
from waybill.evidence.verification import digests
from waybill.evidence.verification.findings import RESTORE_HOME, Fault, Findings, backfill
from waybill.transform.project import code_revision
from waybill.warehouse import Warehouse

log = logging.getLogger(__name__)

_REPLAYED_FACT = "replayed.analytics.fct_shipments"


def check(kept: Warehouse, home: Home, scratch: Home, version: int, findings: Findings) -> None:
    log.info("Comparing the published tables with the replay")
    kept.execute(f"attach {literal(str(scratch.warehouse))} as replayed (read_only)")
    facts, members = (kept.value(f"select count(*) from {table}") for table in (_REPLAYED_FACT, "dim_carrier"))
    is_fact_right = findings.record(
        f"fct_shipments, {counted(facts, 'row')}: equal to a fresh computation", _fact_faults(kept)
    )
    is_dimension_right = findings.record(
        f"dim_carrier, {counted(members, 'row')}: equal to a fresh computation", _dimension_faults(kept)
    )
    revision = kept.value("select arg_max(code_revision, version) from versions")
    if not (is_fact_right and is_dimension_right) and revision not in (None, code_revision()):
        findings.notes.append(
            f"Version {version} was made by the rules of revision {revision}, and these are {code_revision()}. "
            "A changed rule may be the cause."
        )
    findings.record(
        "the writer's working fact and day totals equal the published ones",
        [*_working_fact_faults(kept, change_log(kept, home, 1, version)), *_day_total_faults(kept)],
    )


def _fact_faults(kept: Warehouse) -> Iterator[Fault]:
    published, fresh = (
        digests.digest(table, "event_date", digests.FACT_VALUES) for table in ("fct_shipments", _REPLAYED_FACT)
    )
    if days := _days(kept, published, fresh):
        yield Fault(
            f"fct_shipments is not what raw gives on {date_ranges(days)}, as for shipment {_example(kept, days[0])}.",
            backfill(days),
        )


def _example(kept: Warehouse, day: date) -> str:
    published, fresh = (
        digests.digest(f"(from {table} where event_date = {literal(day)})", "shipment_id", digests.FACT_VALUES)
        for table in ("fct_shipments", _REPLAYED_FACT)
    )
    either = f"(({published}) except ({fresh})) union all (({fresh}) except ({published}))"
    return str(kept.value(f"select min(shipment_id) from ({either})"))


def _dimension_faults(kept: Warehouse) -> Iterator[Fault]:
    columns = ", ".join(kept.column("select column_name from (describe dim_carrier)"))
    # The member for blank carriers makes no version by itself.
    fresh = (
        f"select {columns} from replayed.analytics.dim_carrier where carrier_id is not null or exists (from versions)"
    )
    if carriers := digests.differing(kept, "from dim_carrier", fresh, "coalesce(carrier_id, 'the blank carrier')"):
        # Any backfill makes a candidate, and each candidate computes the whole dimension.
        any_day = kept.value("select cast(clock as date) - 1 from kept.published_basis")
        yield Fault(
            f"dim_carrier is not what raw gives for {listed(name for (name,) in carriers)}.", backfill([any_day])
        )


def _working_fact_faults(kept: Warehouse, rows: str) -> Iterator[Fault]:
    """Against the log, which also has the origin by which a later version will name a row that it removes."""
    published = digests.digest(rows, "event_date", digests.WHOLE_FACT, weight="sign")
    if "working_digests" in kept.tables("kept") and (days := _days(kept, published, "from kept.working_digests")):
        yield Fault(f"The writer's working fact differs from the published one on {date_ranges(days)}.", backfill(days))


def _day_total_faults(kept: Warehouse) -> Iterator[Fault]:
    """The totals against which each night's checks hold the days that it touches."""
    recorded = (
        "select event_date, carrier_id, carrier_key, row_count, revenue, carrier_cost from kept.published_member_days"
    )
    counted_again = """
        select event_date, carrier_id, carrier_key, count(*), coalesce(sum(revenue), 0), coalesce(sum(carrier_cost), 0)
        from fct_shipments group by all
    """
    if days := _days(kept, recorded, counted_again):
        yield Fault(f"The writer's day totals differ from the published fact on {date_ranges(days)}.", RESTORE_HOME)


def _days(kept: Warehouse, one: str, other: str) -> list[date]:
    return [day for (day,) in digests.differing(kept, one, other, "event_date")]
