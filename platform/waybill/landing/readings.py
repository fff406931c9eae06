"""Readings: a delivery's rows as parsed under recorded settings. They are only ever added."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from waybill.core.columns import FeedName
from waybill.core.errors import FileRefusedError, WaybillError
from waybill.core.settings import Settings
from waybill.landing import store
from waybill.landing.formats import read_rows
from waybill.landing.formats.contract import ReadOptions, ReadSummary
from waybill.warehouse.raw import Rows
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    reading_id: int
    options: ReadOptions
    summary: ReadSummary


@dataclass(frozen=True)
class LoadedDelivery:
    delivery_id: int
    path: str
    sha256: str
    options: ReadOptions
    """Those of its latest reading."""


def options_under(settings: Settings, feed: FeedName, source: str, landed_at: datetime) -> ReadOptions:
    return ReadOptions(
        feed=feed,
        source_name=source,
        source=settings.source(source),
        business_timezone=settings.timezone,
        currency=settings.currency,
        start_date=settings.start_date,
        landed_at=landed_at,
        declared=getattr(settings.columns, feed),
    )


def next_reading_id(writer: Writer) -> int:
    return int(writer.warehouse.value("select coalesce(max(reading_id), 0) + 1 from raw.readings"))


def read(writer: Writer, copy: Path, options: ReadOptions, reading_id: int) -> Reading:
    """Write a file's rows to raw. They count for nothing until `record` is called."""
    table = Rows(writer, options.feed, reading_id)
    try:
        with TemporaryDirectory(dir=writer.home.scratch) as scratch:
            summary = read_rows(writer.warehouse.connection, copy, options, table, Path(scratch))
    except FileRefusedError:
        table.clear()
        raise
    return Reading(reading_id, options, summary)


def discard(writer: Writer, reading: Reading) -> None:
    Rows(writer, reading.options.feed, reading.reading_id).clear()


def record(writer: Writer, delivery_id: int, reading: Reading) -> None:
    summary = reading.summary
    Rows(writer, reading.options.feed, reading.reading_id).keep()
    writer.warehouse.execute(
        "insert into raw.readings values (?, ?, ?, ?, ?, ?, ?, ?)",
        *(reading.reading_id, delivery_id, reading.options.model_dump_json()),
        *(summary.rows_read, summary.rows_quarantined, summary.used_business_timezone, writer.run_id),
        summary.rows_filtered,
    )


def loaded_deliveries(writer: Writer, condition: str, *parameters: object) -> list[LoadedDelivery]:
    """In landing order. The condition may use the columns of `states` and of the latest `readings`."""
    rows = writer.warehouse.rows(
        f"""
        select states.delivery_id, states.path, deliveries.sha256, readings.options
        from raw.reading_states as states
        inner join raw.readings as readings using (reading_id)
        inner join raw.deliveries as deliveries on states.delivery_id = deliveries.delivery_id
        where states.is_latest and {condition}
        order by states.delivery_order
        """,
        *parameters,
    )
    return [
        LoadedDelivery(delivery_id, path, sha256, ReadOptions.model_validate_json(options))
        for delivery_id, path, sha256, options in rows
    ]


def read_again(
    writer: Writer, deliveries: Sequence[LoadedDelivery], options_for: Callable[[LoadedDelivery], ReadOptions]
) -> list[Reading]:
    """New readings of deliveries, not yet recorded. If one is refused, none is left behind."""
    first_id = next_reading_id(writer)
    copy = writer.home.scratch / "delivery"
    readings: list[Reading] = []
    try:
        for delivery in deliveries:
            log.info("Reading %s again", delivery.path)
            store.fetch(writer.home, delivery.sha256, delivery.path, copy)
            try:
                readings.append(read(writer, copy, options_for(delivery), first_id + len(readings)))
            except FileRefusedError as refusal:
                raise WaybillError(f"{delivery.path} can't be read again, so nothing changed: {refusal}") from None
    except WaybillError:
        for reading in readings:
            discard(writer, reading)
        raise
    return readings


def record_all(writer: Writer, deliveries: Sequence[LoadedDelivery], readings: Sequence[Reading]) -> None:
    with writer.warehouse.transaction():
        for delivery, reading in zip(deliveries, readings, strict=True):
            record(writer, delivery.delivery_id, reading)


def follow_business_timezone(writer: Writer) -> None:
    """Times that took their zone from the business time zone are read again when it changes. Other settings stay."""
    zone = writer.settings.timezone
    deliveries = loaded_deliveries(
        writer, "readings.used_business_timezone and (readings.options ->> 'business_timezone') != ?", zone
    )
    readings = read_again(writer, deliveries, lambda old: old.options.model_copy(update={"business_timezone": zone}))
    record_all(writer, deliveries, readings)


def sources_with_changed_settings(writer: Writer) -> list[str]:
    """Sources whose settings differ from those under which they were last seen, for the hint about `reread`."""
    rows = writer.warehouse.rows(
        """
        select arg_max(options, reading_id) from raw.readings
        group by options ->> 'feed', options ->> 'source_name'
        """
    )
    recorded = (ReadOptions.model_validate_json(options) for (options,) in rows)
    return sorted(old.source_name for old in recorded if old.source != writer.settings.source(old.source_name))
