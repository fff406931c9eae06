"""One fresh computation of the facts and the carrier dimension from delivered rows, in plain Python."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from waybill.trials.synthetic.histories import CarrierRow, EventRow

BEGINNING = datetime(1900, 1, 1)
END = datetime(9999, 12, 31)


class Fact(NamedTuple):
    event_timestamp: datetime
    event_date: date
    carrier_id: str | None
    carrier_start: datetime
    hub_id: str | None
    revenue: Decimal | None
    carrier_cost: Decimal | None


class Member(NamedTuple):
    carrier_id: str | None
    carrier_name: str | None
    service_level: str | None
    is_deleted: bool | None
    effective_start: datetime
    effective_end: datetime
    is_current: bool
    is_inferred: bool


BLANK_MEMBER = Member(None, None, None, False, BEGINNING, END, True, False)


@dataclass(frozen=True)
class Line:
    """A delivered row. `delivery` counts from 0 in landing order."""

    delivery: int
    number: int
    path: str
    source: str
    landed_at: datetime
    row: EventRow | CarrierRow

    @property
    def key(self):
        return self.row.shipment_id, self.row.event_type

    def rank(self, stamp):
        return stamp or self.landed_at, self.delivery, self.number


def business_date(moment, settings):
    return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(settings.timezone)).date()


def cleaned(row):
    def text(value):
        return (value or "").strip() or None

    def money(value):
        return None if value is None else Decimal(value).quantize(Decimal("0.0001"), ROUND_HALF_UP)

    if isinstance(row, CarrierRow):
        return replace(row, carrier_id=text(row.carrier_id))
    return replace(
        row,
        shipment_id=text(row.shipment_id),
        event_type=text((row.event_type or "").lower()),
        carrier_id=text(row.carrier_id),
        hub_id=text(row.hub_id),
        revenue=money(row.revenue),
        carrier_cost=money(row.carrier_cost),
    )


def is_unusable(line, settings):
    row = line.row
    if isinstance(row, CarrierRow):
        return row.carrier_id is None
    latest = line.landed_at + timedelta(hours=24)
    return (
        None in line.key
        or (row.currency or "USD").upper() != "USD"
        or business_date(row.event_timestamp, settings) < settings.start_date
        or row.event_timestamp > latest
        or (row.updated_at is not None and row.updated_at > latest)
    )


def winners(lines, settings):
    """The winning line of each key, void or not, from live event lines in landing order."""
    best = {}
    unstamped = set()
    for line in lines:
        if line.row.updated_at is None:
            values = replace(line.row, currency=None)
            if values in unstamped and line.source in settings.resent_sources:
                continue
            unstamped.add(values)
        rival = best.get(line.key)
        if rival is None or line.rank(line.row.updated_at) > rival.rank(rival.row.updated_at):
            best[line.key] = line
    return best


def _attributes(line):
    return line.row.carrier_name, line.row.service_level, line.row._fivetran_deleted


def _with_starts(lines):
    """Pairs of a carrier line and the effective_start that it stands for."""
    by_stamp = defaultdict(dict)
    for line in lines:
        row = line.row
        if row.effective_start or not row._fivetran_synced:
            yield line, row.effective_start or line.landed_at
        else:
            by_stamp[row.carrier_id, row._fivetran_synced][line.delivery] = line
    for (_, start), last_line_by_delivery in by_stamp.items():
        preceding = None
        for line in last_line_by_delivery.values():
            if preceding and _attributes(line) != _attributes(preceding):
                start = line.landed_at
            yield line, start
            preceding = line


def recorded_members(lines, latest_run, settings):
    """The versions of each carrier with a record that counts, from live carrier lines in landing order."""
    records = defaultdict(lambda: defaultdict(list))
    for line, start in _with_starts(lines):
        stamp = line.row._fivetran_synced
        if stamp is None or latest_run - stamp > timedelta(minutes=settings.holdback_minutes):
            records[line.row.carrier_id][start].append(line)

    members = set()
    for carrier_id, rivals_by_start in records.items():
        versions = []
        for start, rivals in sorted(rivals_by_start.items()):
            attributes = _attributes(max(rivals, key=lambda line: line.rank(line.row._fivetran_synced)))
            if not versions or versions[-1][1] != attributes:
                versions.append((start if versions else BEGINNING, attributes))
        ends = [start for start, _ in versions[1:]] + [END]
        for (start, attributes), end in zip(versions, ends, strict=True):
            members.add(Member(carrier_id, *attributes, start, end, end == END, False))
    return members


def dimension(recorded, winning_lines):
    used = {line.row.carrier_id for line in winning_lines if not line.row.is_void}
    unknown = used - {member.carrier_id for member in recorded} - {None}
    return {BLANK_MEMBER, *recorded, *(Member(name, None, None, None, BEGINNING, END, True, True) for name in unknown)}


def fact(row, members, settings):
    [member] = [
        member
        for member in members
        if member.carrier_id == row.carrier_id and member.effective_start <= row.event_timestamp < member.effective_end
    ]
    billable = not settings.billable_events or row.event_type in settings.billable_events
    return Fact(
        row.event_timestamp,
        business_date(row.event_timestamp, settings),
        row.carrier_id,
        member.effective_start,
        row.hub_id,
        row.revenue if billable else None,
        row.carrier_cost if billable else None,
    )
