"""Reads a source's deliveries again under today's settings: all of them or none."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from waybill.core import clock
from waybill.core.columns import FEEDS, MONEY
from waybill.core.errors import WaybillError
from waybill.core.wording import counted, listed, money
from waybill.landing import readings
from waybill.landing.readings import LoadedDelivery, Reading
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer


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
        [reading] = _read(writer, [delivery])
        differences.append(_compare(writer, delivery, reading))
        readings.discard(writer, reading)
    return differences


def reread(
    writer: Writer, source: str, since: date | None = None, reason: str | None = None, by: str | None = None
) -> list[Difference]:
    """A reading that repeats the last one, under the same settings, is not kept."""
    deliveries = _deliveries(writer, source, since)
    differences, kept = [], []
    for delivery, reading in zip(deliveries, _read(writer, deliveries), strict=True):
        differences.append(_compare(writer, delivery, reading))
        if differences[-1].rows or reading.options != delivery.options:
            kept.append((delivery, reading))
        else:
            readings.discard(writer, reading)
    with writer.warehouse.transaction():
        log_action(writer, "reread", f"{source} since {since}" if since else source, by=by, reason=reason)
        for delivery, reading in kept:
            readings.record(writer, delivery.delivery_id, reading)
    return differences


def _deliveries(writer: Writer, source: str, since: date | None) -> list[LoadedDelivery]:
    """Those that landed on or after a business date. A withdrawn one is left as it is."""
    known = writer.warehouse.column("select distinct source from raw.deliveries where feed != 'reports' order by 1")
    if source not in known:
        sources = f"The sources are {listed(known, most=20)}." if known else "Nothing has landed yet."
        raise WaybillError(f'No delivery has the source "{source}". {sources}')
    start = clock.start_of_day(max(since or date.min, date(1900, 1, 1)), writer.settings.timezone)
    return readings.loaded_deliveries(
        writer, "states.is_live and states.source = ? and states.landed_at >= ?", source, start
    )


def _read(writer: Writer, deliveries: list[LoadedDelivery]) -> list[Reading]:
    return readings.read_again(
        writer,
        deliveries,
        lambda old: readings.options_under(
            writer.settings, old.options.feed, old.options.source_name, old.options.landed_at
        ),
    )


def _compare(writer: Writer, delivery: LoadedDelivery, reading: Reading) -> Difference:
    feed = delivery.options.feed
    [(old_id, old_quarantined)] = writer.warehouse.rows(
        "select reading_id, rows_quarantined from raw.reading_states where delivery_id = ? and is_latest",
        delivery.delivery_id,
    )
    names = [column.name for column in FEEDS[feed]]
    amounts = [column.name for column in FEEDS[feed] if column.sql_type == MONEY]
    differs = {name: f"earlier.{name} is distinct from later.{name}" for name in [*names, "line", "reason"]}
    measures = [
        f"count(*) filter ({' or '.join(differs.values())})",
        *(f"bool_or({differs[name]})" for name in names),
        *(
            f"coalesce(sum({side}.{name}) filter ({side}.reason is null), 0)"
            for name in amounts
            for side in ("earlier", "later")
        ),
    ]
    [(rows, *values)] = writer.warehouse.rows(
        f"""
        select {", ".join(measures)}
        from (from raw.{feed} where reading_id = {old_id}) as earlier
        full join (from raw.{feed} where reading_id = {reading.reading_id}) as later on earlier.line = later.line
        """
    )
    flags, sums = values[: len(names)], values[len(names) :]
    return Difference(
        delivery.path,
        rows,
        [name for name, has_changed in zip(names, flags, strict=True) if has_changed],
        (old_quarantined, reading.summary.rows_quarantined),
        dict(zip(amounts, zip(sums[::2], sums[1::2], strict=True), strict=True)),
    )
