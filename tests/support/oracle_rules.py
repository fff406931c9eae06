"""One fresh computation of the facts and the carrier dimension from delivered rows, in plain Python."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from support.oracle_contracts import HOME, PLACES, Money
from waybill.trials.synthetic.histories import CarrierRow, EventRow, File

BEGINNING = datetime(1900, 1, 1)
END = datetime(9999, 12, 31)
AMOUNTS = ("revenue", "carrier_cost")
DECLARED = ("weight_kg", "volume_cm3", "service", "from_postcode", "to_postcode", "zone", "is_residential")
SINGLE_BY_DEFAULT = (
    *("created", "purchased", "sold", "shipped", "picked_up"),
    *("delivered", "returned", "cancelled", "refunded", "d1"),
)


@dataclass(frozen=True)
class Settings:
    """The keys of waybill.toml that the model knows, with their defaults. None is unwritten."""

    timezone: str = "UTC"
    start_date: date = date(1990, 1, 1)
    holdback_minutes: int = 60
    billable_events: list | None = None
    repeating_events: list = field(default_factory=list)
    single_events: list = field(default_factory=list)
    id_reuse_days: int | bool = 120
    shipment_ids: str | None = None
    carrier_aliases: dict = field(default_factory=dict)
    sources: dict = field(default_factory=dict)
    columns: dict | None = None
    reconciliation: dict = field(default_factory=dict)
    rating: dict = field(default_factory=dict)

    def of(self, source, key):
        return self.sources.get(source, {}).get(key)

    def counts(self, event_type):
        return not self.billable_events or event_type in self.billable_events

    def says_it_repeats(self, event_type):
        """None where neither list covers the type."""
        if event_type in self.repeating_events + self.single_events:
            return event_type in self.repeating_events
        if "*" in self.repeating_events and event_type not in self.billable_events:
            return True
        return False if "*" in self.single_events else None

    @property
    def parcel_life(self):
        return timedelta(self.id_reuse_days) if self.id_reuse_days else timedelta.max

    def gap(self, event_type):
        """The furthest apart that two neighbours of one stretch can be."""
        written = self.says_it_repeats(event_type)
        repeats = event_type not in SINGLE_BY_DEFAULT if written is None else written
        return timedelta(0) if repeats else self.parcel_life

    def key(self, row):
        """Of a row or a fact."""
        return row.shipment_id, row.event_type, row.carrier_id if self.shipment_ids == "per_carrier" else None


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
    currency: str
    original_revenue: Decimal | None
    cost_currency: str
    original_carrier_cost: Decimal | None
    weight_kg: Decimal | None
    volume_cm3: Decimal | None
    service: str | None
    from_postcode: str | None
    to_postcode: str | None
    zone: str | None
    is_residential: bool | None

    @property
    def key(self):
        return self.shipment_id, self.event_type

    @property
    def cost(self):
        return Money(self.original_carrier_cost, self.cost_currency, self.carrier_cost)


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


@dataclass(frozen=True, eq=False)
class Delivery:
    """A file that has landed. `number` counts in landing order, `run` the runs, and `written` the writes of files."""

    number: int
    file: File
    run: int
    landed_at: datetime
    written: int
    after: datetime | None
    """When the last version before it was published."""


@dataclass(frozen=True)
class Line:
    """A delivered row, and where today's settings place it."""

    delivery: Delivery
    number: int
    row: object
    priority: int = 0
    place: tuple = ()

    @property
    def source(self):
        return self.delivery.file.source

    @property
    def landed_at(self):
        return self.delivery.landed_at

    @property
    def ranked_at(self):
        return self.row.updated_at or self.landed_at

    @property
    def values(self):
        return self.priority, replace(self.row, currency=self.currency)

    @property
    def currency(self):
        return (self.row.currency or HOME) if self.row.revenue or self.row.carrier_cost else None


def business_date(moment, settings):
    return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(settings.timezone)).date()


def cleaned(row):
    def text(value):
        return (value or "").strip() or None

    def money(value):
        return None if value is None else Decimal(value).quantize(Decimal("0.0001"), ROUND_HALF_UP)

    if isinstance(row, CarrierRow):
        return replace(row, carrier_id=text(row.carrier_id))
    if not isinstance(row, EventRow):
        return row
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
    if not isinstance(row, EventRow):
        return isinstance(row, CarrierRow) and row.carrier_id is None
    latest = line.landed_at + timedelta(hours=24)
    return (
        None in (row.shipment_id, row.event_type)
        or line.currency not in (None, *PLACES)
        or business_date(row.event_timestamp, settings) < settings.start_date
        or row.event_timestamp > latest
        or (row.updated_at is not None and row.updated_at > latest)
    )


def _respelled(lines, settings):
    """Each line's row, with one spelling for each carrier. A tariff has a say in it only where no other feed has."""
    spellings = {}
    for line in sorted(lines, key=lambda line: line.delivery.file.path.startswith("tariffs/")):
        if carrier_id := getattr(line.row, "carrier_id", None):
            spellings.setdefault(carrier_id.lower(), carrier_id)
    for alias, target in settings.carrier_aliases.items():
        spellings[alias.lower()] = spellings.get(target.lower(), target)
    for line in lines:
        carrier_id = getattr(line.row, "carrier_id", None)
        yield replace(line.row, carrier_id=spellings[carrier_id.lower()]) if carrier_id else line.row


def placed(lines, deliveries, settings):
    """The lines, which come in landing order, with their carriers respelled and their places in the order."""
    # Under `modified`, the files that a source sent for one run trade places among themselves.
    together, places = defaultdict(list), {}
    for delivery in deliveries:
        together[delivery.run, delivery.file.source].append(delivery)
    for (_, source), own in together.items():
        in_order = (
            sorted(own, key=lambda each: each.written) if settings.of(source, "file_order") == "modified" else own
        )
        places |= {delivery: slot.number for delivery, slot in zip(in_order, own, strict=True)}

    return [
        replace(
            line,
            row=row,
            priority=settings.of(line.source, "priority") or 0,
            place=(places[line.delivery], -line.number if settings.of(line.source, "newest_first") else line.number),
        )
        for line, row in zip(lines, _respelled(lines, settings), strict=True)
    ]


class Stretch:
    """The rows that compete for one fact, best first. Those that are ignored as sent again are only in `all_lines`.

    `resends` has each row without updated_at that says what an earlier one did, with the first that said it.
    """

    def __init__(self, lines, settings):
        originals, heeded, self.resends = {}, [], {}
        for line in sorted(lines, key=lambda line: line.place):
            if line.row.updated_at is None and originals.setdefault(line.values, line) is not line:
                self.resends[line] = originals[line.values]
            if line not in self.resends or not settings.of(line.source, "ignore_resent_rows"):
                heeded.append(line)
        self.lines = sorted(heeded, key=lambda line: (line.priority, line.ranked_at, line.place), reverse=True)
        self.all_lines = lines
        self.winner = self.lines[0]
        self.is_counted = settings.counts(self.winner.row.event_type)

    def giver(self, amount):
        """The line that gives the fact this amount, if any does."""
        above_voids = takewhile(lambda line: not line.row.is_void, self.lines)
        return next((line for line in above_voids if self.is_counted and getattr(line.row, amount) is not None), None)

    @property
    def givers(self):
        """The lines that make the fact: the winner, then those that give it an amount."""
        return [line for line in (self.winner, *map(self.giver, AMOUNTS)) if line]

    @cached_property
    def row(self):
        """The winner's, with the amounts that count."""
        givers = {amount: self.giver(amount) for amount in AMOUNTS}
        return replace(self.winner.row, **{name: line and getattr(line.row, name) for name, line in givers.items()})

    @property
    def stated(self):
        """All that was delivered of the fact: its row, and the currency of each amount."""
        currencies = (self.giver(name).currency if getattr(self.row, name) else None for name in AMOUNTS)
        return as_published(self.row), *currencies


def stretches(lines, settings):
    """For each key, its lines in order of time, cut into a stretch for each fact."""
    found = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.row.event_timestamp):
        own = found[settings.key(line.row)]
        if own and line.row.event_timestamp - own[-1][-1].row.event_timestamp <= settings.gap(line.row.event_type):
            own[-1].append(line)
        else:
            own.append([line])
    return {key: [Stretch(each, settings) for each in own] for key, own in found.items()}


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
        if line.delivery.number > deletion.delivery.number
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
            best = max(rivals, key=lambda line: (line.row._fivetran_synced or line.landed_at, line.place))
            attributes = _attributes(best)
            if not versions or versions[-1][1] != attributes:
                versions.append((start if versions else BEGINNING, attributes))
        ends = [start for start, _ in versions[1:]] + [END]
        for (start, attributes), end in zip(versions, ends, strict=True):
            members.add(Member(carrier_id, *attributes, start, end, end == END, False))
    return members


def dimension(recorded, rows):
    used = {row.carrier_id for row in rows}
    unknown = used - {member.carrier_id for member in recorded} - {None}
    return {BLANK_MEMBER, *recorded, *(Member(name, None, None, None, BEGINNING, END, True, True) for name in unknown)}


def as_published(row):
    return replace(row, updated_at=None, currency=None)


def fact(stretch, members, contracts, settings):
    row, revenue_currency, cost_currency = stretch.stated
    day = business_date(row.event_timestamp, settings)
    revenue = contracts.money(row.revenue, revenue_currency, day)
    cost = contracts.money(row.carrier_cost, cost_currency, day)
    if cost.amount is None and row.event_type == settings.rating.get("event"):
        cost = contracts.price(row, day)
    [member] = [
        member
        for member in members
        if member.carrier_id == row.carrier_id and member.effective_start <= row.event_timestamp < member.effective_end
    ]
    return Fact(
        row.shipment_id,
        row.event_type,
        row.event_timestamp,
        day,
        row.carrier_id,
        member.effective_start,
        row.hub_id,
        revenue.booked,
        cost.booked,
        revenue.currency or cost.currency or HOME,
        revenue.amount,
        cost.currency or revenue.currency or HOME,
        cost.amount,
        *(getattr(row, name) for name in DECLARED),
    )
