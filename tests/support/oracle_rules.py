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
    shipment_id: str
    event_type: str
    event_timestamp: datetime
    event_date: date
    carrier_id: str | None
    carrier_start: datetime
    hub_id: str | None
    revenue: Decimal | None
    carrier_cost: Decimal | None
    weight_kg: Decimal | None

    @property
    def key(self):
        return self.shipment_id, self.event_type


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
    priority: int = 0
    is_newest_first: bool = False

    @property
    def key(self):
        return self.row.shipment_id, self.row.event_type

    @property
    def place(self):
        return self.delivery, -self.number if self.is_newest_first else self.number

    def rank(self, stamp):
        return self.priority, stamp or self.landed_at, self.place


def business_date(moment, settings):
    return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(settings.timezone)).date()


def cleaned(row, settings):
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
        weight_kg=row.weight_kg if settings.declares_weight else None,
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


def gap(event_type, settings):
    """The furthest apart that two neighbours of one stretch can be."""
    repeating = settings.repeating_events
    if event_type in repeating or ("*" in repeating and event_type not in settings.billable_events):
        return timedelta(0)
    return timedelta(settings.id_reuse_days) if settings.id_reuse_days else timedelta.max


def stretches(lines, settings):
    """For each (shipment_id, event_type), its live lines in order of time, cut into one list for each fact."""
    found = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.row.event_timestamp):
        own = found[line.key]
        if own and line.row.event_timestamp - own[-1][-1].row.event_timestamp <= gap(line.row.event_type, settings):
            own[-1].append(line)
        else:
            own.append([line])
    return found


def winner(stretch, settings):
    """Void or not."""
    rivals, unstamped = [], set()
    for line in sorted(stretch, key=lambda line: line.place):
        if line.row.updated_at is None:
            values = line.priority, replace(line.row, currency=None)
            if values in unstamped and line.source in settings.resent_sources:
                continue
            unstamped.add(values)
        rivals.append(line)
    return max(rivals, key=lambda line: line.rank(line.row.updated_at))


def _attributes(line):
    return line.row.carrier_name, line.row.service_level, line.row._fivetran_deleted


def _with_starts(lines):
    """Each carrier line that its file doesn't overwrite, its effective_start, and when it was seen to have changed."""
    by_stamp = defaultdict(dict)
    for line in lines:
        by_stamp[line.row.carrier_id, line.row.effective_start, line.row._fivetran_synced][line.delivery] = line
    for (_, start, stamp), last_line_by_delivery in by_stamp.items():
        preceding = changed_at = None
        for line in last_line_by_delivery.values():
            if stamp and preceding and _attributes(line) != _attributes(preceding):
                changed_at = line.landed_at
            yield line, start or changed_at or stamp or line.landed_at, changed_at
            preceding = line


def _is_undone(deletion, seen_at, lines, holdback):
    """Whether a deletion under an old stamp turned out to be a re-sync."""
    old = deletion.row
    return any(
        line.landed_at - seen_at <= holdback or old._fivetran_synced < line.row._fivetran_synced <= seen_at
        for line in lines
        if line.delivery > deletion.delivery
        and (line.row.carrier_id, line.row.effective_start) == (old.carrier_id, old.effective_start)
        and not line.row._fivetran_deleted
        and (line.row._fivetran_synced or datetime.min) >= old._fivetran_synced
    )


def recorded_members(lines, latest_run, settings):
    """The versions of each carrier with a record that counts, from live carrier lines in landing order."""
    records, dated = defaultdict(lambda: defaultdict(list)), list(_with_starts(lines))
    holdback = timedelta(minutes=settings.holdback_minutes)
    for line, start, changed_at in dated:
        held_from = line.row._fivetran_synced
        if changed_at and line.row._fivetran_deleted:
            if _is_undone(line, changed_at, [other for other, *_ in dated], holdback):
                continue
            held_from = max(held_from, changed_at)
        if held_from is None or latest_run - held_from > holdback:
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
        row.shipment_id,
        row.event_type,
        row.event_timestamp,
        business_date(row.event_timestamp, settings),
        row.carrier_id,
        member.effective_start,
        row.hub_id,
        row.revenue if billable else None,
        row.carrier_cost if billable else None,
        row.weight_kg,
    )
