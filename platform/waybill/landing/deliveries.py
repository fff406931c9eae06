"""The lander: takes what a feed's origins offer, and loads or refuses what is new."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Literal

from waybill.core.columns import FEEDS, FeedName, feed_of, folder_of, source_of
from waybill.core.errors import FileRefusedError
from waybill.core.home import INBOX_FOLDERS
from waybill.core.settings import EVERY_SOURCE
from waybill.core.wording import command, size
from waybill.landing import calendar, editions, file_names, origins, readings
from waybill.landing.cuts import Loaded
from waybill.landing.fetched import Fetched
from waybill.landing.formats import limits
from waybill.landing.origins import inbox
from waybill.landing.origins.offers import AT_URL, Copy, Offer, Outage, StillGrowingError, UnreachableError, is_ignored
from waybill.landing.register import Register
from waybill.landing.reports import sources as reports
from waybill.landing.reports.content import Content
from waybill.landing.reports.queue import latest_readings
from waybill.warehouse import disk
from waybill.warehouse.records import delete, insert
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

Feed = FeedName | Literal["reports"]
_GROWING = Copy("", "growing")


@dataclass
class Landing:
    """What one call of `land` did."""

    loaded: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    growing: list[str] = field(default_factory=list)
    unreachable: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: int = 0
    rows_read: int = 0
    rows_quarantined: int = 0
    rows_filtered: int = 0


def land(writer: Writer, feed: Feed, names: Collection[str] | None = None) -> Landing:
    """Of the reports, only those named, if `names` is given."""
    if feed != "reports" and FEEDS[feed].is_all_or_nothing and not _is_used(writer, feed):
        return Landing()
    with ExitStack() as connections, ThreadPoolExecutor(1) as background:
        lander = _Lander(writer, feed, names, background)
        if feed == "reports":
            lander.land(reports.find(writer.home, writer.settings))
            for text in _doubts_about_reports(writer, names):
                lander.say(text)
        else:
            for source in readings.sources_with_changed_settings(writer, feed):
                lander.say(
                    f"The settings of {source} have changed, and apply to new files only. "
                    f"For the earlier ones, run `{command('reread', source)}`."
                )
            for source, text in _unused_sections(writer, feed):
                lander.warn_once(source, folder_of(source), None, "unused section", text)
            for name, text in _unread_entries(writer) if feed == "events" else ():
                lander.warn_once("inbox", name, None, f"{name} is not read", text)
            lander.land(origins.find(writer, feed, connections))
    return lander.landing


def _is_used(writer: Writer, feed: FeedName) -> bool:
    """A file that was refused, or a folder that could not be read, is looked for until it is known to have gone."""
    folder = FEEDS[feed].folder
    return (
        any(inbox.find(writer.home, folder, writer.settings))
        or any(feed_of(name) == feed for name in writer.settings.sources)
        or feed in writer.warehouse.column("select feed from raw.deliveries union select feed from raw.outages")
    )


def _doubts_about_reports(writer: Writer, names: Collection[str] | None) -> Iterator[str]:
    if names is None:
        yield from reports.doubts(writer.home, writer.settings)
    offered = writer.warehouse.column("select path from control.inbox where starts_with(path, 'reports/')")
    for path, (_, rows_read) in latest_readings(writer.warehouse).items():
        if not rows_read and path in offered and (names is None or reports.name_of(path) in names):
            yield f"The report {reports.name_of(path)} is empty, so it gets no new version. It may be being refilled."


def _unread_entries(writer: Writer) -> Iterator[tuple[str, str]]:
    """The files and folders that are beside the feeds' folders, and in none of them."""
    advice = {
        "": "Status files go in inbox/events/, and invoices in inbox/costs/.",
        "tariffs": "A tariff's files go in inbox/tariffs/prices/, inbox/tariffs/zones/ and inbox/tariffs/charges/.",
    }
    for folder, text in advice.items():
        for entry in sorted((writer.home.inbox / folder).glob("*")):
            path = os.fsencode(entry.relative_to(writer.home.inbox)).decode(errors="backslashreplace")
            if path in (*INBOX_FOLDERS, *advice) or is_ignored(entry.name):
                continue
            if not entry.is_dir() or any(entry.glob("[!.]*")):
                name = path + "/" * entry.is_dir()
                is_of_a_tariff = re.search("tariff|price|zone|charge", path, re.IGNORECASE)
                yield name, f"inbox/{name} is not read. {advice['tariffs'] if is_of_a_tariff else text}"


def _unused_sections(writer: Writer, feed: FeedName) -> Iterator[tuple[str, str]]:
    def has_folder(name: str) -> bool:
        return source_of(f"{folder_of(name)}/") == name and os.access(writer.home.inbox / folder_of(name), os.F_OK)

    def section(name: str) -> str:
        return f'[sources."{name}"]' if "/" in name else f"[sources.{name}]"

    for name, source in writer.settings.sources.items():
        is_used = name == EVERY_SOURCE or source.url or source.table or has_folder(name)
        if feed_of(name) == feed and name != FEEDS[feed].folder and not is_used:
            last = name.rpartition("/")[2]
            others = (f"{each.folder}/{last}" for each in FEEDS.values())
            meant = filter(has_folder, (last, f"tariffs/{last}", *others))
            hint = "".join(f" For inbox/{folder_of(other)}/, name it {section(other)}." for other in meant)
            yield (
                name,
                f"{section(name)} is not used: it has no folder inbox/{folder_of(name)}/, url or database.{hint}",
            )


class _Lander:
    def __init__(self, writer: Writer, feed: Feed, names: Collection[str] | None, background: Executor) -> None:
        self.landing = Landing()
        self._writer, self._feed, self._names, self._background = writer, feed, names, background
        self._register, self._copy = Register(writer, feed), writer.home.scratch / "delivery"
        self._fetched = Fetched(writer.home, feed, self._register)
        self._limit = limits.REPORT_BYTES if feed == "reports" else limits.FILE_BYTES
        self._reading_id = readings.next_reading_id(writer)
        rows = writer.warehouse.rows(
            "select path, sha256, stamp from control.inbox where starts_with(path, ?)",
            feed if feed == "reports" else FEEDS[feed].folder,
        )
        self._known = {path: Copy(sha256, stamp) for path, sha256, stamp in rows}
        self._seen: dict[str, Copy] = {}
        self._outages: dict[str, Outage] = {}

    def say(self, text: str) -> None:
        log.warning("%s", text)
        self.landing.warnings.append(text)

    def warn_once(self, source: str, path: str, delivery_id: int | None, subject: str, message: str) -> None:
        if self._register.add_warning(source, path, delivery_id, subject, message):
            self.say(message)

    def land(self, found: Iterable[Offer | Outage]) -> None:
        offered, found = [], [item for item in found if self._is_asked_for(item.path)]
        for item in (*self._fetched.offers({item.path for item in found}), *found):
            if isinstance(item, Outage):
                self._note(item)
            else:
                offered.append(item)
        disk.require_room(
            self._writer.home, (file.location for file in offered if file.location and self._is_due(file))
        )
        for offer in sorted(offered, key=lambda offer: file_names.sort_key(offer.path)):
            # A table's parts land in order or not at all, and a server that has gone is not asked for each file.
            is_stopped = offer.kind == "table" and offer.path in self.landing.refused
            if not is_stopped and origins.path_of(offer) not in self._outages:
                self._consider(offer)
                self._register.commit_if_due()
        self._register.close(self._was_looked_for)
        self._fetched.release()
        self._record_what_was_seen()

    def _is_asked_for(self, path: str) -> bool:
        return self._names is None or reports.name_of(path) in self._names

    def _was_looked_for(self, path: str) -> bool:
        """What is behind an outage is not gone, and nor is a report that this run was not asked for."""
        places = (out.path.removesuffix(AT_URL) for out in self._outages.values())
        return self._is_asked_for(path) and not any(f"{path}/".startswith(f"{place}/") for place in places)

    def _known_copy(self, offer: Offer) -> Copy | None:
        known = self._known.get(offer.path)
        return known if known and known.sha256 and offer.stamp and known.stamp == offer.stamp else None

    def _is_due(self, offer: Offer) -> bool:
        """Whether it is likely to load, and so to take room."""
        is_seen = (offer.path, offer.size_bytes) in self._register.sizes or self._known_copy(offer)
        return not is_seen and (offer.size_bytes or 0) <= self._limit

    def _note(self, outage: Outage) -> None:
        self._outages[outage.path] = outage
        self.landing.unreachable.append(outage.path)
        if outage.kind == "link":
            name = reports.name_of(outage.path)
            self.say(f"The report {name} could not be fetched: {outage.cause} It gets no new version.")
        else:
            self.say(f"{outage.path} can't be read: {outage.cause}")

    def _consider(self, offer: Offer) -> None:
        if (known := self._known_copy(offer)) and self._register.is_repeat(offer, known.sha256):
            self._seen[offer.path] = known
            self.landing.skipped += 1
            return
        log.info("Reading %s", offer.path)
        sha256, size_bytes = None, offer.size_bytes
        try:
            if (size_bytes or 0) > self._limit:
                raise FileRefusedError(f"it is larger than {size(self._limit)}. Split it into parts.")
            # Some file systems flush a file that is overwritten, and not one that is new.
            self._copy.unlink(missing_ok=True)
            self._seen[offer.path] = offer.copy_to(self._copy)
            sha256, size_bytes = self._seen[offer.path].sha256, self._copy.stat().st_size
            is_new = not self._register.is_repeat(offer, sha256)
            if is_new and offer.kind == "url":
                self._fetched.keep(offer, self._seen[offer.path], self._copy)
            if is_new and self._load(offer, sha256, size_bytes):
                self.landing.loaded.append(offer.path)
            else:
                self.landing.skipped += 1
        except StillGrowingError:
            self._seen[offer.path] = _GROWING
            if self._known.get(offer.path) == _GROWING:
                cause = "it was changing in the last run too. Have it written as NAME.part, and then renamed."
                self._note(Outage(offer.kind, offer.source, offer.path, cause))
            else:
                self.say(f"{offer.path} is still being written, and waits for the next run.")
            self.landing.growing.append(offer.path)
        except UnreachableError as error:
            self._note(Outage(offer.kind, offer.source, origins.path_of(offer), str(error)))
        except FileRefusedError as refusal:
            if sha256 is None or offer.kind == "link":
                # A link's bytes are not kept, since a login page often quotes it.
                sha256, self._seen[offer.path] = None, Copy("", offer.stamp)
            if not self._register.is_repeat(offer, sha256):
                self._register.add(offer, sha256, size_bytes, refusal)
                self.landing.refused.append(offer.path)
                self.say(f"{offer.path} was refused: {refusal}")

    def _load(self, offer: Offer, sha256: str, size_bytes: int) -> bool:
        """Returns whether it was new."""
        if self._feed == "reports":
            return self._load_report(offer, sha256, size_bytes)
        writer, register = self._writer, self._register
        options = readings.options_under(writer.settings, self._feed, offer.source, writer.now, offer.kind)
        # A refused file's bytes are kept too: its sender may overwrite it before anyone looks.
        kept = self._background.submit(register.store.keep, self._copy, sha256)
        try:
            reading = readings.read(writer, self._copy, options, self._reading_id)
        finally:
            kept.result()
        objection = reading.summary.objection
        if objection := objection or (calendar.fault(writer, reading.rows) if self._feed == "calendar" else None):
            reading.rows.clear()
            raise FileRefusedError(objection)
        self._reading_id += 1
        loaded = Loaded(register.add(offer, sha256, size_bytes, reading), offer.source, offer.path, sha256, size_bytes)
        self.landing.rows_read += reading.summary.rows_read
        self.landing.rows_quarantined += reading.summary.rows_quarantined
        self.landing.rows_filtered += reading.summary.rows_filtered
        for text in reading.summary.warnings:
            self.warn_once(offer.source, offer.path, loaded.delivery_id, text, f"{offer.path}: {text}")
        for text in editions.notices(writer, reading.rows, offer.path) if self._feed == "prices" else ():
            self.warn_once(offer.source, offer.path, loaded.delivery_id, text, text)
        for cut, whole in register.cuts.find(loaded, self._copy):
            register.replace(cut, whole)
            name = "Its earlier copy" if cut.path == whole.path else cut.path
            self.say(f"{whole.path} is whole. {name} stopped within a line, and is replaced by it.")
        register.cuts.remember(loaded)
        return True

    def _load_report(self, offer: Offer, sha256: str, size_bytes: int) -> bool:
        if offer.kind != "link":
            self._register.store.keep(self._copy, sha256)
        content = Content.read(self._copy)
        if offer.kind == "link":
            # By content, because a sheet's export can have other bytes each time.
            if content.digest in latest_readings(self._writer.warehouse).get(offer.path, ()):
                return False
            self._register.store.keep(self._copy, sha256)
        delivery_id = self._register.add(offer, sha256, size_bytes, content)
        for text in content.warnings:
            self.warn_once(offer.source, offer.path, delivery_id, f"{offer.path}: {text}", f"{offer.path}: {text}")
        self.landing.rows_read += len(content.rows)
        return True

    def _record_what_was_seen(self) -> None:
        writer, warehouse = self._writer, self._writer.warehouse
        removed = [path for path in self._known.keys() - self._seen.keys() if self._was_looked_for(path)]
        changed = [
            {"path": path, "sha256": copy.sha256, "stamp": copy.stamp}
            for path, copy in self._seen.items()
            if self._known.get(path) != copy
        ]
        since = dict(warehouse.rows("select path, first_seen from raw.outages where feed = ?", self._feed))
        outages = [
            {**vars(outage), "feed": self._feed, "first_seen": since.get(path, writer.now), "run_id": writer.run_id}
            for path, outage in self._outages.items()
        ]
        with warehouse.transaction():
            delete(warehouse, "control.inbox", "path", removed)
            insert(warehouse, "control.inbox", changed, replacing="path")
            delete(warehouse, "raw.outages", "path", [path for path in since if self._is_asked_for(path)])
            insert(warehouse, "raw.outages", outages)
