"""Reads a source's deliveries again under today's settings: all of them or none."""

import logging
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from waybill.core import clock
from waybill.core.columns import FILTERED, MONEY, source_of
from waybill.core.errors import WaybillError
from waybill.core.sqltext import identifier
from waybill.core.wording import counted, listed, money
from waybill.landing import calendar, readings
from waybill.landing.formats import READER_VERSION, ReadOptions
from waybill.landing.readings import LoadedDelivery, Reading, rules_of
from waybill.warehouse import raw
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Difference:
    """Between a delivery's last reading and a new one."""

    path: str
    rows: int
    columns: list[str]
    quarantined: tuple[int, int]
    totals: dict[str, tuple[Decimal, Decimal]]
    """For each amount, its sum over the usable rows, before and after."""

    def __str__(self) -> str:
        parts = [f"{counted(self.rows, 'row differs', 'rows differ')}"]
        if self.columns:
            parts[0] += f" in {', '.join(self.columns)}"
        if self.quarantined[0] != self.quarantined[1]:
            parts.append(f"quarantined {self.quarantined[0]:,} -> {self.quarantined[1]:,}")
        parts += (f"{name} {money(old)} -> {money(new)}" for name, (old, new) in self.totals.items() if old != new)
        return f"{self.path}: {'; '.join(parts)}"


def preview(writer: Writer, source: str, since: date | None = None) -> list[Difference]:
    """What `reread` would find. Each delivery's rows are dropped before the next is read."""
    differences = []
    for delivery in _deliveries(writer, source, since):
        [reading] = readings.read_again(writer, [delivery], lambda old: old.options_today(writer.settings)).values()
        differences.append(compare(writer, delivery, reading))
        reading.rows.clear()
    return differences


def reread(
    writer: Writer, source: str, since: date | None = None, reason: str | None = None, by: str | None = None
) -> list[Difference]:
    """A reading that repeats the last one, by the same reader under the same settings, is not kept."""
    deliveries = _deliveries(writer, source, since)
    new = readings.read_again(writer, deliveries, lambda old: old.options_today(writer.settings))
    differences = [compare(writer, delivery, new[delivery.delivery_id]) for delivery in deliveries]
    for old, difference in zip(deliveries, differences, strict=True):
        is_read_alike = new[old.delivery_id].options.model_dump_json() == old.options.model_dump_json()
        if is_read_alike and old.reader_version == READER_VERSION and not difference.rows:
            new.pop(old.delivery_id).rows.clear()
    with writer.warehouse.transaction():
        log_action(writer, "reread", f"{source} since {since}" if since else source, by=by, reason=reason)
        readings.record(writer, new)
        if any(reading.options.feed == "calendar" for reading in new.values()):
            calendar.require_sound(writer, f"{source} can't be read again")
    return differences


def catch_up(writer: Writer, delivery_id: int) -> dict[int, Reading]:
    """For a withdrawn delivery that comes back, the reading that its source's other files have, if it lacks that."""
    loaded = readings.loaded_deliveries(writer, "states.delivery_id = ?", delivery_id)
    if not (options := _options_of_the_others(writer, loaded[0]) if loaded else None):
        return {}
    try:
        return readings.read_again(writer, loaded, lambda _: options)
    except WaybillError as error:
        log.warning("%s It comes back with the reading that it had.", error)
        return {}


def _options_of_the_others(writer: Writer, old: LoadedDelivery) -> ReadOptions | None:
    """Those of a `reread` that it missed, or else those that all the others share. None if it needs no new reading."""
    missed = _last_reread_of(writer, old)
    others = [other for other in _live(writer) if other.source == old.source and other.origin == old.origin]
    others = [other for other in others if missed in (None, other.run_id)]
    if missed and not others:
        options, version = old.options_today(writer.settings), READER_VERSION
    elif others and all(rules_of(other.options) == rules_of(others[0].options) for other in others):
        own = {"landed_at": old.options.landed_at, "business_timezone": writer.settings.timezone}
        options, version = others[0].options.model_copy(update=own), min(other.reader_version for other in others)
    else:
        return None
    return options if rules_of(options) != rules_of(old.options) or version > old.reader_version else None


def _last_reread_of(writer: Writer, old: LoadedDelivery) -> int | None:
    """The run of the last `reread` that would have covered a delivery, had it not been withdrawn."""
    day = str(clock.business_date(old.options.landed_at, writer.settings.timezone))
    for run_id, subject in writer.warehouse.rows(
        "select run_id, subject from control.actions where action = 'reread' and run_id > ? order by run_id desc",
        old.run_id,
    ):
        source, _, since = subject.partition(" since ")
        if _covers(source, old.source) and since <= day:
            return int(run_id)
    return None


def _covers(asked: str, source: str) -> bool:
    return f"{source}/".startswith(f"{asked}/")


def _live(writer: Writer) -> list[LoadedDelivery]:
    return readings.loaded_deliveries(writer, "not (states.is_withdrawn or states.is_replaced or states.is_refused)")


def _deliveries(writer: Writer, source: str, since: date | None) -> list[LoadedDelivery]:
    """Those that landed on or after a business date. A withdrawn one is left until it is restored."""
    rows = writer.warehouse.rows("select distinct feed, source, path from raw.deliveries where feed != 'reports'")
    known = sorted({source_of(path) if feed == "costs" else name for feed, name, path in rows})
    if not any(_covers(source, name) for name in known):
        sources = f"The sources are {listed(known, most=20)}." if known else "Nothing has landed yet."
        raise WaybillError(f'No file has the source "{source}". {sources}')
    start = clock.start_of_day(max(since or date.min, date(1900, 1, 1)), writer.settings.timezone)
    return [old for old in _live(writer) if _covers(source, old.source) and old.options.landed_at >= start]


def compare(writer: Writer, delivery: LoadedDelivery, reading: Reading) -> Difference:
    """By hashes, so that two readings of millions of wide rows are never joined."""
    columns = reading.options.columns
    names = [identifier(column.name) for column in columns]
    amounts = [column.name for column in columns if column.sql_type == MONEY]
    earlier = raw.scan(
        raw.files(writer.warehouse, writer.home, delivery.options.feed, f"reading_id = {delivery.reading_id}"),
        {"line": "bigint", "reason": "varchar"} | {column.name: column.sql_type for column in columns},
    )
    measures = [
        f"count(*), count(*) filter (reason != '{FILTERED}')",
        *(f"sum(hash(line, {name}))" for name in names),
        *(f"coalesce(sum({identifier(name)}) filter (reason is null), 0)" for name in amounts),
    ]
    before, after = (
        writer.warehouse.rows(f"select {', '.join(measures)} from {rows}")[0]
        for rows in (earlier, reading.rows.relation)
    )
    counts, quarantined, *pairs = zip(before, after, strict=True)
    hashes = f"select hash(line, reason, {', '.join(names)}) from"
    rows = writer.warehouse.value(f"select count(*) from ({hashes} {reading.rows.relation} except {hashes} {earlier})")
    return Difference(
        delivery.path,
        rows + max(counts[0] - counts[1], 0),
        [column.name for column, (old, new) in zip(columns, pairs, strict=False) if old != new],
        quarantined,
        dict(zip(amounts, pairs[len(columns) :], strict=True)),
    )
