"""What the signer of a month is shown besides its totals: what may be missing from it, and what is still unbilled.

A sign-off keeps its review, so that the statement shows what was known then.
"""

from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise

from pydantic import BaseModel

from waybill.core import clock
from waybill.core.wording import counted, date_ranges, money
from waybill.finance.months import Month
from waybill.warehouse import Warehouse
from waybill.warehouse.writer import Writer

SILENT, REFUSED, QUARANTINED, HELD = "Silent carriers", "Refused files", "Quarantined rows", "Held changes"
TOPICS = (SILENT, REFUSED, QUARANTINED, HELD)


class Finding(BaseModel):
    topic: str
    subject: str
    detail: str


class Billing(BaseModel):
    """A carrier's reconciliation for the month: fact_cost = billed_cost + accrued + unmatched."""

    carrier_id: str | None
    fact_cost: Decimal
    billed_cost: Decimal
    accrued: Decimal
    unmatched: Decimal
    accrued_earlier: Decimal


class Review(BaseModel):
    findings: list[Finding]
    billing: list[Billing]

    @property
    def accrued(self) -> Decimal:
        return sum((each.accrued for each in self.billing), Decimal(0))


def review(reader: Warehouse, month: Month, since: date, zone: str, today: date) -> Review:
    """From the published tables. `since` is the first day that the month covers."""
    findings = _silent_carriers(reader, month, today) + _files(reader, since, zone)
    return Review(findings=findings, billing=_billing(reader, month))


def held_changes(writer: Writer, month: Month) -> list[Finding]:
    """What a candidate that is paused, held or blocked would book to the month."""
    if "changes" not in writer.warehouse.tables("analytics"):
        return []
    rows = writer.warehouse.rows(
        """
        select carrier_id, sum(rows_changed), list(event_date), sum(revenue_delta), sum(cost_delta)
        from analytics.changes where version > ? and event_date <= ?
        group by carrier_id order by carrier_id
        """,
        *(writer.published_version, month.last_day),
    )
    return [
        Finding(
            topic=HELD,
            subject=carrier or "(no carrier)",
            detail=f"{counted(changed, 'row')} on {date_ranges(days)} not published: "
            f"revenue {money(revenue, signed=True)}, carrier cost {money(cost, signed=True)}",
        )
        for carrier, changed, days, revenue, cost in rows
    ]


def _silent_carriers(reader: Warehouse, month: Month, today: date) -> list[Finding]:
    reported: dict[str, list[date]] = defaultdict(list)
    for carrier, day in reader.rows(
        "select carrier_id, event_date from daily_revenue "
        "where carrier_id is not null and event_date between ? and ? order by all",
        *(month.previous.first_day, month.last_day),
    ):
        reported[carrier].append(day)
    ended = [day for day in month.days if day < today]
    return [
        Finding(topic=SILENT, subject=carrier, detail=f"no events on {date_ranges(days)}")
        for carrier in reported
        if (days := silent_days(reported[carrier], ended))
    ]


def silent_days(reported: list[date], days: list[date]) -> list[date]:
    """Those of `days` on which a carrier's own habit says that it should have had events.

    One that reports on most days is expected on each, apart from weekdays that it never uses. Any other is missed
    once it has been quiet to the end for a week, and for longer than it ever was before.
    """
    span = (reported[-1] - reported[0]).days + 1
    if len(reported) >= 3 and 2 * len(reported) > span:
        weekdays = {day.weekday() for day in reported} if span >= 14 else set(range(7))
        return [day for day in days if day > reported[0] and day not in reported and day.weekday() in weekdays]
    usual = max([timedelta(days=7), *(later - earlier for earlier, later in pairwise(reported))])
    return [day for day in days if day > reported[-1]] if days and days[-1] - reported[-1] > usual else []


def _files(reader: Warehouse, since: date, zone: str) -> list[Finding]:
    """What could not be read has no date, so every file that has come since the month began may belong to it."""
    starts_at = clock.start_of_day(since, zone)
    refused = reader.rows(
        "select path, refusal from deliveries where status = 'refused' and landed_at >= ? order by path", starts_at
    )
    quarantined = reader.rows(
        """
        select deliveries.path, count(*), min(line), arg_min(reason, line)
        from deliveries inner join quarantine using (delivery_id)
        where status = 'loaded' and landed_at >= ?
        group by delivery_id, deliveries.path order by delivery_id
        """,
        starts_at,
    )
    return [Finding(topic=REFUSED, subject=path, detail=refusal) for path, refusal in refused] + [
        Finding(topic=QUARANTINED, subject=path, detail=f"{counted(rows, 'row')}, the first on line {line}: {reason}")
        for path, rows, line, reason in quarantined
    ]


def _billing(reader: Warehouse, month: Month) -> list[Billing]:
    rows = reader.rows(
        """
        with days as (select *, event_date >= ? as is_own from reconciliation where event_date <= ?)
        select
            carrier_id,
            sum(if(is_own, fact_cost, 0)),
            sum(if(is_own, billed_cost, 0)),
            sum(if(is_own and status = 'unbilled', -difference, 0)),
            sum(if(is_own and status != 'unbilled', -difference, 0)),
            sum(if(is_own, 0, -difference))
        from days
        where is_own or status = 'unbilled'
        group by carrier_id order by 2 desc, carrier_id
        """,
        *(month.first_day, month.last_day),
    )
    return [Billing(**dict(zip(Billing.model_fields, row, strict=True))) for row in rows if any(row[1:])]
