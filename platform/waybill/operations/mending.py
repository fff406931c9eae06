"""Makes again what is derived from the record, where it is damaged or wrong. `recover` and backfills call this."""

import logging
import shutil
from collections.abc import Iterator
from datetime import date

from waybill.core.errors import FileRefusedError, WaybillError
from waybill.core.sqltext import identifier, literal
from waybill.core.wording import date_ranges, listed
from waybill.evidence.verification import digests
from waybill.landing import readings, store
from waybill.landing.formats import ReadOptions
from waybill.publishing import own_models, versions
from waybill.warehouse import compaction, files, log, raw
from waybill.warehouse.key_index import KeyIndex
from waybill.warehouse.writer import Writer

logger = logging.getLogger(__name__)


def mend_files(writer: Writer, needed: tuple[str, ...] = (*log.KINDS, "report")) -> Iterator[str]:
    """Yields what was done, in words. A file of a `needed` kind can't be made again, and stops it."""
    warehouse, home = writer.warehouse, writer.home
    logger.info("Checking the published files")
    damaged = files.damaged(warehouse, home)
    if lost := [f"published/{name}" for name, kind in damaged.items() if kind in needed]:
        raise WaybillError(
            f"{listed(lost)} can't be made again, and is missing or has changed. Copy it from a backup of the home, "
            "then run this again."
        )
    for feed, reading_id in raw.damaged(warehouse, home):
        yield f"Read {_read_again(writer, feed, reading_id)} again, whose rows were damaged."
    if {"day", "rest"} & set(damaged.values()):
        compaction.forget(warehouse)
        yield "Compacted the change log again."
    if "model" in damaged.values():
        own_models.forget(warehouse)
        yield "The models of project/ are gone until a run has built them again."


def mend_index(writer: Writer) -> Iterator[str]:
    logger.info("Checking the index of keys")
    if not KeyIndex(writer.warehouse, writer.home).agrees_with_raw():
        shutil.rmtree(writer.home.index)
        yield "The index of keys was not what raw gives, and is made again."


def mend_days(writer: Writer, first: date, last: date) -> Iterator[str]:
    """The compacted rows and the totals of these dates, from the change log."""
    warehouse, home = writer.warehouse, writer.home
    dates = f"event_date between {literal(first)} and {literal(last)}"
    columns = [identifier(name) for name in log.fact_columns(warehouse) if name != "restated_at"]
    logged = log.facts(warehouse, home, first, last)
    added, removed = (f"({compaction.present(warehouse, home, kind)})" for kind in log.KINDS)
    shown = f"(from {added} anti join {removed} using (event_date, {log.ORIGIN}) where {dates})"
    found, expected = (digests.digest(rows, "event_date", columns) for rows in (shown, logged))
    if digests.differing(warehouse, found, expected, "true"):
        compaction.forget(warehouse)
        yield "Compacted the change log again."
    warehouse.execute(f"create or replace temporary table day_totals as {digests.day_totals(logged)}")
    kept = f"from published.member_days where {dates}"
    if days := [day for (day,) in digests.differing(warehouse, kept, "from day_totals", "event_date")]:
        versions.replace_day_totals(warehouse, dates, "day_totals")
        yield f"Counted the totals of {date_ranges(days)} again, which were wrong."


def _read_again(writer: Writer, feed: str, reading_id: int) -> str:
    warehouse, copy = writer.warehouse, writer.home.scratch / "delivery"
    [(path, sha256, options)] = warehouse.rows(
        "select path, sha256, options from raw.readings inner join raw.deliveries using (delivery_id) "
        "where reading_id = ?",
        reading_id,
    )
    store.fetch(writer.home, sha256, path, copy)
    try:
        reading = readings.read(writer, copy, ReadOptions.model_validate_json(options), reading_id)
    except FileRefusedError as refusal:
        name = raw.location(writer.home, feed, reading_id)
        raise WaybillError(f"{path} can't be read as it once was: {refusal} Copy {name} from a backup.") from None
    with warehouse.transaction():
        reading.rows.keep()
    return str(path)
