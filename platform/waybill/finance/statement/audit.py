"""The part of a statement that rests on the books as they stand, and not on a version. A sign-off keeps a copy."""

import json
from dataclasses import dataclass
from datetime import datetime

from waybill.core import clock
from waybill.finance import calendar, parts
from waybill.finance.calendar import BEGINNING, DAY, Period
from waybill.finance.statement import billing, disputes
from waybill.finance.statement.table import Table
from waybill.warehouse import Warehouse
from waybill.warehouse.writer import Writer

DISPUTES_ON_THE_PAGE = 5
"""For each carrier."""


@dataclass(frozen=True)
class Audit:
    scorecards: Table
    trend: Table
    variance_by_kind: Table
    variance: Table
    ages: Table
    invoices: Table
    taxes: Table
    disputes_by_carrier: Table
    largest_disputes: Table
    disputes: Table
    without_events: Table
    claims: Table
    credit_notes: Table
    breaks: Table
    decisions: Table


def of(reader: Warehouse, period: Period, zone: str) -> Audit:
    """As it was signed, or else as it stands."""
    signed = reader.value("select content from finance.signed_audits where period = ?", period.name)
    if not signed:
        return _gather(reader, period, zone)
    return Audit(**{name: Table.from_json(**table) for name, table in json.loads(signed).items()})


def freeze(writer: Writer, period: Period) -> None:
    """Call it last in the sign-off's transaction."""
    tables = vars(_gather(writer.warehouse, period, writer.settings.timezone))
    content = json.dumps({name: vars(table) for name, table in tables.items()}, default=str)
    forget(writer)
    writer.warehouse.execute("insert into finance.signed_audits values (?, ?)", period.name, content)


def forget(writer: Writer) -> None:
    """At most one period is signed off and not closed, and a closed one has its files."""
    writer.warehouse.execute("delete from finance.signed_audits")


def _gather(reader: Warehouse, period: Period, zone: str) -> Audit:
    reader.execute(f"create or replace temporary table parts as {parts.up_to(reader, period)}")
    since, until = _its_turn(reader, period, zone)
    is_first = since == datetime.min
    trend, variance = billing.trend(reader, period), billing.variance(reader, period)
    audit = Audit(
        scorecards=billing.scorecards(reader, period, trend),
        trend=trend,
        variance_by_kind=billing.variance_by_kind(variance),
        variance=variance,
        ages=billing.ages(reader, period),
        invoices=billing.invoices(reader, period),
        taxes=billing.taxes(reader, period),
        disputes_by_carrier=disputes.by_carrier(reader, period),
        largest_disputes=disputes.by_parcel(reader, period, DISPUTES_ON_THE_PAGE),
        disputes=disputes.by_parcel(reader, period),
        without_events=disputes.without_events(reader, period),
        claims=disputes.claims(reader, period, since),
        credit_notes=billing.credit_notes(reader, period),
        breaks=disputes.breaks(
            reader, period, BEGINNING if is_first else period.first_day, clock.start_of_day(period.first_day, zone)
        ),
        decisions=disputes.decisions(reader, since, until),
    )
    reader.execute("drop table temp.parts")
    return audit


def _its_turn(reader: Warehouse, period: Period, zone: str) -> tuple[datetime, datetime]:
    """When decisions were booked to it: from the sign-off before, or else its own start, up to its own sign-off."""
    signed_at = dict(reader.rows("select end_date, signed_off_at from periods where covered_by is null"))
    until = signed_at.get(period.last_day) or datetime.max
    if not reader.rows("from finance.signoffs where end_date < ?", period.first_day):
        is_covered = period.last_day < calendar.frozen_through(reader) and not signed_at.get(period.last_day)
        return clock.start_of_day(period.first_day, zone) if is_covered else datetime.min, until
    return signed_at.get(period.first_day - DAY) or clock.start_of_day(period.first_day, zone), until
