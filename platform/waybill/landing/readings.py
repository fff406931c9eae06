"""Readings: a delivery's rows as parsed under recorded settings. They are only ever added."""

import json
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from waybill.core.columns import FeedName, source_of
from waybill.core.errors import FileRefusedError, WaybillError
from waybill.core.settings import Settings
from waybill.landing import store
from waybill.landing.formats import READER_VERSION, read_rows
from waybill.landing.formats.contract import ReadOptions, ReadSummary
from waybill.warehouse import raw
from waybill.warehouse.raw import Rows
from waybill.warehouse.records import insert
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    reading_id: int
    options: ReadOptions
    summary: ReadSummary
    rows: Rows


@dataclass(frozen=True)
class LoadedDelivery:
    """With what its latest reading recorded."""

    options: ReadOptions
    delivery_id: int
    path: str
    sha256: str
    origin: str
    reading_id: int
    reader_version: int
    run_id: int

    @property
    def source(self) -> str:
        """Release 1 gave the files of every folder of costs to the source `costs`."""
        return source_of(self.path) if self.options.feed == "costs" else self.options.source_name

    def options_today(self, settings: Settings) -> ReadOptions:
        return options_under(settings, self.options.feed, self.source, self.options.landed_at, self.origin)


def options_under(
    settings: Settings, feed: FeedName, name: str, landed_at: datetime, origin: str = "folder"
) -> ReadOptions:
    source = settings.source(name)
    if origin == "table":
        # Waybill wrote that file itself, so nothing of its form is left to be judged.
        source = source.model_copy(update={"encoding": "utf-8", "delimiter": ",", "decimal": source.decimal or "."})
    return ReadOptions(
        feed=feed,
        source_name=name,
        source=source,
        business_timezone=settings.timezone,
        currency=settings.currency,
        start_date=settings.first_date,
        landed_at=landed_at,
        declared=settings.columns.of(feed),
        flags=tuple(name for name, kind in settings.columns.events.items() if kind == "boolean" and feed == "charges"),
    )


def rules_of(options: ReadOptions) -> dict[str, object]:
    """What a person sets about a source's files, in a form that compares equal to its recorded self."""
    return options.model_dump(mode="json", include={"source", "declared"})


def next_reading_id(writer: Writer) -> int:
    return int(writer.warehouse.value("select coalesce(max(reading_id), 0) + 1 from raw.readings"))


def read(writer: Writer, copy: Path, options: ReadOptions, reading_id: int, project: Path | None = None) -> Reading:
    """Write a file's rows to raw. They count for nothing until `record` is called.

    `project` is the folder with readers.py, where that is not the writer's own.
    """
    rows, project = Rows(writer, options.feed, reading_id), project or writer.home.root / "project"
    scratch = writer.home.scratch / "reading"
    scratch.mkdir(exist_ok=True)
    try:
        summary = read_rows(writer.warehouse.connection, copy, options, rows, scratch, project)
    except FileRefusedError:
        rows.clear()
        raise
    finally:
        if any(scratch.iterdir()):
            shutil.rmtree(scratch)
    return Reading(reading_id, options, summary, rows)


def record(writer: Writer, by_delivery: Mapping[int, Reading]) -> None:
    """The caller has begun a transaction."""
    for feed in {reading.options.feed for reading in by_delivery.values()}:
        ids = (reading.reading_id for reading in by_delivery.values() if reading.options.feed == feed)
        raw.keep(writer.warehouse, writer.home, feed, *ids)
    insert(
        writer.warehouse,
        "raw.readings",
        [
            {
                "reading_id": reading.reading_id,
                "delivery_id": delivery_id,
                "options": reading.options.model_dump_json(),
                "rows_read": reading.summary.rows_read,
                "rows_quarantined": reading.summary.rows_quarantined,
                "rows_filtered": reading.summary.rows_filtered,
                "used_business_timezone": reading.summary.used_business_timezone,
                "encoding": reading.summary.encoding,
                "doubts": json.dumps([doubt.model_dump(mode="json") for doubt in reading.summary.doubts]),
                "has_last_line_end": reading.summary.has_last_line_end,
                "reader_version": READER_VERSION,
                "run_id": writer.run_id,
            }
            for delivery_id, reading in by_delivery.items()
        ],
    )


def loaded_deliveries(writer: Writer, condition: str, *parameters: object) -> list[LoadedDelivery]:
    """In landing order. The condition may use the columns of `states` and of the latest `readings`."""
    rows = writer.warehouse.rows(
        f"""
        select
            readings.options, states.delivery_id, states.path, deliveries.sha256, deliveries.origin,
            reading_id, readings.reader_version, readings.run_id
        from raw.reading_states as states
        inner join raw.readings as readings using (reading_id)
        inner join raw.deliveries as deliveries on states.delivery_id = deliveries.delivery_id
        where states.is_latest and {condition}
        order by states.delivery_order
        """,
        *parameters,
    )
    return [LoadedDelivery(ReadOptions.model_validate_json(options), *rest) for options, *rest in rows]


def read_again(
    writer: Writer, deliveries: Sequence[LoadedDelivery], options_for: Callable[[LoadedDelivery], ReadOptions]
) -> dict[int, Reading]:
    """New readings by delivery, not yet recorded. If one is refused, none is left behind."""
    first_id, copy = next_reading_id(writer), writer.home.scratch / "delivery"
    readings: dict[int, Reading] = {}
    try:
        for delivery in deliveries:
            log.info("Reading %s again", delivery.path)
            store.fetch(writer.home, delivery.sha256, delivery.path, copy)
            try:
                readings[delivery.delivery_id] = read(writer, copy, options_for(delivery), first_id + len(readings))
            except FileRefusedError as refusal:
                raise WaybillError(f"{delivery.path} can't be read again, so nothing changed: {refusal}") from None
    except WaybillError:
        for reading in readings.values():
            reading.rows.clear()
        raise
    return readings


def follow_business_timezone(writer: Writer) -> None:
    """Times that took their zone from the business time zone are read again when it changes. Other settings stay."""
    zone = writer.settings.timezone
    deliveries = loaded_deliveries(
        writer, "readings.used_business_timezone and (readings.options ->> 'business_timezone') != ?", zone
    )
    readings = read_again(writer, deliveries, lambda old: old.options.model_copy(update={"business_timezone": zone}))
    with writer.warehouse.transaction():
        record(writer, readings)


def follow_currency(writer: Writer) -> None:
    """Rates and prices are stored in terms of the home's currency, so they are read again when that changes."""
    currency = writer.settings.currency
    deliveries = loaded_deliveries(
        writer,
        "states.feed in ('exchange_rates', 'prices') and not (states.is_withdrawn or is_replaced or is_refused) "
        "and (readings.options ->> 'currency') != ?",
        currency,
    )
    try:
        readings = read_again(writer, deliveries, lambda old: old.options.model_copy(update={"currency": currency}))
    except WaybillError as error:
        remedy = "Withdraw that file with `waybill withdraw`, or set the currency back."
        raise WaybillError(f"The currency is now {currency}, and {error} {remedy}") from None
    if readings:
        with writer.warehouse.transaction():
            record(writer, readings)


def follow_answers(writer: Writer) -> None:
    """A file that waits is read under today's settings. The others take only the answers that they lack."""
    warehouse, settings = writer.warehouse, writer.settings
    waiting = warehouse.column("select reading_id from control.doubts")
    for old in loaded_deliveries(writer, "not (states.is_replaced or states.is_refused)"):
        answered = old.options.source.answered_by(settings.source(old.source))
        is_waiting = old.reading_id in waiting
        options = old.options_today(settings) if is_waiting else old.options.model_copy(update={"source": answered})
        if options.model_dump_json() == old.options.model_dump_json():
            continue
        # Under newest_first the files of a zip are numbered from the last.
        is_reversed = bool(answered.newest_first) != bool(old.options.source.newest_first)
        is_answered = answered.lone_totals != old.options.source.lone_totals
        if is_waiting or is_answered or (is_reversed and old.path.lower().endswith(".zip")):
            _read_under(writer, old, options)
        else:
            warehouse.execute(
                "update raw.readings set options = ? where reading_id = ?", options.model_dump_json(), old.reading_id
            )


def _read_under(writer: Writer, old: LoadedDelivery, options: ReadOptions) -> None:
    """One that has never counted is refused, just as if these settings had come before it."""
    warehouse, copy = writer.warehouse, writer.home.scratch / "delivery"
    store.fetch(writer.home, old.sha256, old.path, copy)
    try:
        reading = read(writer, copy, options, next_reading_id(writer))
        if reading.summary.objection:
            reading.rows.clear()
            raise FileRefusedError(reading.summary.objection)
    except FileRefusedError as refusal:
        log.warning("%s was refused: %s", old.path, refusal)
        warehouse.execute(
            "update raw.deliveries set refusal = ?, is_in_inbox = true, run_id = ? where delivery_id = ? "
            "and delivery_id not in (select delivery_id from raw.readings where not is_waiting)",
            *(str(refusal), writer.run_id, old.delivery_id),
        )
    else:
        with warehouse.transaction():
            record(writer, {old.delivery_id: reading})


def sources_with_changed_settings(writer: Writer, feed: FeedName) -> list[str]:
    """Sources whose settings differ from those of their last reading, for the hint about `reread`."""
    last = loaded_deliveries(
        writer,
        "reading_id in (select max(reading_id) from raw.reading_states where feed = ? and is_live "
        "group by case when feed = 'costs' then regexp_extract(path, '^costs/[^/]+/') else source end)",
        feed,
    )

    def has_changed(old: LoadedDelivery) -> bool:
        today = old.options_today(writer.settings)
        answered = old.options.model_copy(update={"source": old.options.source.answered_by(today.source)})
        return rules_of(answered) != rules_of(today)

    return sorted(old.source for old in last if has_changed(old))
