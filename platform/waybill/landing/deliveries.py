"""The lander: decides which of a feed's offers are new deliveries, and loads or refuses each."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from waybill.core.columns import FeedName, feed_of, folder_of, source_of
from waybill.core.errors import FileRefusedError
from waybill.core.wording import command
from waybill.landing import origins, readings, store
from waybill.landing.cuts import Cuts, Loaded
from waybill.landing.formats import limits
from waybill.landing.origins.offers import Copy, Offer, Outage, StillGrowingError, UnreachableError
from waybill.landing.records import delete, insert
from waybill.landing.reports import queue as report_queue
from waybill.landing.reports import sources as reports
from waybill.landing.reports.content import Content
from waybill.warehouse import disk
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

Feed = FeedName | Literal["reports"]

GROUP_FILES, GROUP_BYTES = 250, 32 * limits.MIB
"""Deliveries are committed in groups of up to this much. After a kill, the last group simply lands again."""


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
    with ExitStack() as connections, ThreadPoolExecutor(1) as background:
        lander = _Lander(writer, feed, names, background)
        if feed == "reports":
            lander.land(reports.find(writer.home, writer.settings))
            for text in _doubts_about_reports(writer, names):
                lander.say(text)
        else:
            for source in readings.sources_with_changed_settings(writer, feed):
                lander.say(
                    f"The settings of {source} have changed, and apply to new deliveries only. "
                    f"For the earlier ones, run `{command('reread', source)}`."
                )
            for source, text in _unused_sections(writer, feed):
                lander.warn_once(source, folder_of(source), None, text)
            lander.land(origins.find(writer, feed, connections))
    return lander.landing


def _doubts_about_reports(writer: Writer, names: Collection[str] | None) -> Iterator[str]:
    if names is None:
        yield from reports.doubts(writer.home, writer.settings)
    offered = writer.warehouse.column("select path from control.inbox where starts_with(path, 'reports/')")
    for path, (_, rows_read) in report_queue.latest_readings(writer.warehouse).items():
        if not rows_read and path in offered and (names is None or reports.name_of(path) in names):
            yield f"The report {reports.name_of(path)} is empty, so it gets no new version. It may be being refilled."


def _unused_sections(writer: Writer, feed: FeedName) -> Iterator[tuple[str, str]]:
    def has_folder(name: str) -> bool:
        return source_of(f"{folder_of(name)}/") == name and os.path.isdir(writer.home.inbox / folder_of(name))  # noqa: PTH112

    for name, source in writer.settings.sources.items():
        if feed_of(name) == feed != name and not (source.url or source.table or has_folder(name)):
            last = name.rpartition("/")[2]
            meant = "".join(
                f' For inbox/{folder_of(other)}/, name it [sources."{other}"].'
                for other in (last, f"costs/{last}")
                if has_folder(other)
            )
            section = f'[sources."{name}"]' if "/" in name else f"[sources.{name}]"
            yield name, f"{section} is not used: it has no folder inbox/{folder_of(name)}/, url or database.{meant}"


@dataclass(frozen=True)
class _Refused:
    delivery_id: int
    first_seen: datetime
    is_withdrawn: bool = False


@dataclass(frozen=True)
class _Delivery:
    """One that waits for its group's commit."""

    delivery_id: int
    offer: Offer
    sha256: str | None
    size_bytes: int | None
    landed_at: datetime
    outcome: readings.Reading | Content | FileRefusedError


class _Lander:
    """What it must know of earlier deliveries is read once, so that no file costs a query of them."""

    def __init__(self, writer: Writer, feed: Feed, names: Collection[str] | None, background: Executor) -> None:
        self.landing = Landing()
        self._writer, self._warehouse, self._feed, self._names = writer, writer.warehouse, feed, names
        self._background, self._copy = background, writer.home.scratch / "delivery"
        self._store, self._cuts = store.Keeper(writer.home), Cuts(writer.home)
        self._last_id = self._warehouse.value("select coalesce(max(delivery_id), 0) from raw.deliveries")
        self._reading_id = readings.next_reading_id(writer)
        rows = self._warehouse.rows("select path, sha256, stamp from control.inbox where starts_with(path, ?)", f"{feed}/")
        self._known = {path: Copy(sha256, stamp) for path, sha256, stamp in rows}
        self._said = set(self._warehouse.rows("select source, subject from raw.warnings where feed = ?", feed))
        self._digests = report_queue.latest_readings(self._warehouse) if feed == "reports" else {}
        self._seen: dict[str, Copy] = {}
        self._outages: dict[str, Outage] = {}
        self._group: list[_Delivery] = []
        self._warnings: list[dict[str, object]] = []
        self._sizes: set[tuple[str, int | None]] = set()
        self._taken: dict[str, set[str]] = {}
        self._refused: dict[tuple[str, str | None], _Refused] = {}
        self._were_offered: dict[int, str] = {}
        self._still_offered: set[int] = set()
        self._recall()

    def _recall(self) -> None:
        for number, kind, source, path, sha256, size, landed_at, refusal, is_offered, is_withdrawn in self._warehouse.rows(
            """
            select delivery_id, origin, source, path, sha256, size_bytes, landed_at, refusal, is_in_inbox, is_withdrawn
            from raw.deliveries
            left join (
                select delivery_id, min(reading_id) as place from raw.readings group by all
                union all
                select delivery_id, reading_id from raw.report_readings
            ) using (delivery_id)
            where feed = ?
            order by place
            """,
            self._feed,
        ):
            scope = self._scope(kind, source, path, sha256)
            self._sizes.add((path, size))
            if refusal is None:
                self._take(scope, path, sha256)
                if not is_withdrawn:
                    self._cuts.remember(Loaded(number, source, path, sha256, size))
            elif sha256 or is_offered:
                self._refused[scope, sha256] = _Refused(number, landed_at, is_withdrawn)
                if is_offered:
                    self._were_offered[number] = path

    def _scope(self, kind: str, source: str, path: str, sha256: str | None) -> str:
        """Within what equal bytes are one delivery. A file that could not be copied is known only by its path."""
        if self._feed in ("carriers", "reports") or kind == "table" or sha256 is None:
            return path
        if self._feed == "costs":
            # By today's sections, since release 1 gave every folder's files to the source `costs`.
            return source_of(path) if source_of(path) in self._writer.settings.sources else "costs"
        return source

    def _take(self, scope: str, path: str, sha256: str) -> None:
        if scope == path:
            # Master data and reports can return to earlier content, so only a path's latest delivery is a repeat.
            self._taken[scope] = set()
        self._taken.setdefault(scope, set()).add(sha256)

    def _is_repeat(self, offer: Offer, sha256: str | None) -> bool:
        scope = self._scope(offer.kind, offer.source, offer.path, sha256)
        if sha256 in self._taken.get(scope, ()) and not offer.is_new:
            return True
        if (refused := self._refused.get((scope, sha256))) and refused.is_withdrawn:
            self._still_offered.add(refused.delivery_id)
        return refused is not None and refused.delivery_id in self._still_offered

    def say(self, text: str) -> None:
        log.warning("%s", text)
        self.landing.warnings.append(text)

    def warn_once(self, source: str, path: str, delivery_id: int | None, subject: str, message: str = "") -> None:
        if (source, subject) not in self._said:
            self._said.add((source, subject))
            self.say(message or subject)
            where = {"feed": self._feed, "source": source, "path": path, "delivery_id": delivery_id}
            self._warnings.append({"run_id": self._writer.run_id, **where, "subject": subject, "message": message or subject})

    def _is_asked_for(self, path: str) -> bool:
        return self._names is None or reports.name_of(path) in self._names

    def land(self, found: Iterable[Offer | Outage]) -> None:
        offers = []
        for item in (item for item in found if self._is_asked_for(item.path)):
            if isinstance(item, Outage):
                self._note(item)
            else:
                offers.append(item)
        unseen = (offer for offer in offers if (offer.path, offer.size_bytes) not in self._sizes and not self._hash_of(offer))
        disk.require_room(self._writer.home, (offer.location for offer in unseen if offer.location and self._fits(offer)))
        for offer in sorted(offers, key=lambda offer: offer.path):
            # A table's parts land in order or not at all, and a server that has gone is not asked for each file.
            if not (offer.kind == "table" and offer.path in self.landing.refused) and self._origin_of(offer) not in self._outages:
                self._consider(offer)
            size = sum(delivery.size_bytes or 0 for delivery in self._group)
            if len(self._group) >= GROUP_FILES or size >= GROUP_BYTES or self._feed == "reports":
                self._commit()
        self._commit()
        self._finish()

    def _origin_of(self, offer: Offer) -> str:
        return origins.url_path(offer.source) if offer.kind == "url" else offer.path

    def _note(self, outage: Outage) -> None:
        self._outages[outage.path] = outage
        self.landing.unreachable.append(outage.path)
        if outage.kind == "link":
            self.say(f"The report {reports.name_of(outage.path)} could not be fetched: {outage.cause} It gets no new version.")
        else:
            self.say(f"{outage.path} can't be read: {outage.cause}")

    def _hash_of(self, offer: Offer) -> Copy | None:
        known = self._known.get(offer.path)
        return known if known and offer.stamp and known.stamp == offer.stamp else None

    @property
    def _limit(self) -> int:
        return limits.REPORT_BYTES if self._feed == "reports" else limits.FILE_BYTES

    def _fits(self, offer: Offer) -> bool:
        return (offer.size_bytes or 0) <= self._limit

    def _consider(self, offer: Offer) -> None:
        if (known := self._hash_of(offer)) and self._is_repeat(offer, known.sha256):
            self._seen[offer.path] = known
            self.landing.skipped += 1
            return
        log.info("Reading %s", offer.path)
        sha256 = None
        try:
            if not self._fits(offer):
                raise FileRefusedError(f"it is larger than the limit of {limits.size_text(self._limit)}. Split it into parts.")
            self._seen[offer.path] = offer.copy_to(self._copy)
            sha256 = self._seen[offer.path].sha256
            if self._is_repeat(offer, sha256) or not self._load(offer, sha256):
                self.landing.skipped += 1
        except StillGrowingError:
            self.say(f"{offer.path} is still being written, and waits for the next run.")
            self.landing.growing.append(offer.path)
        except UnreachableError as error:
            self._note(Outage(offer.kind, offer.source, self._origin_of(offer), str(error)))
        except FileRefusedError as refusal:
            if sha256 is None or offer.kind == "link":
                # A link's bytes are not kept, since a login page often quotes it.
                sha256, self._seen[offer.path] = None, Copy("", offer.stamp)
            if not self._is_repeat(offer, sha256):
                self._add(offer, sha256, refusal)
                self.landing.refused.append(offer.path)
                self.say(f"{offer.path} was refused: {refusal}")

    def _load(self, offer: Offer, sha256: str) -> bool:
        """Returns whether it was new."""
        if self._feed == "reports":
            return self._load_report(offer, sha256)
        writer, landing = self._writer, self.landing
        options = readings.options_under(writer.settings, self._feed, offer.source, writer.now, offer.kind)
        # A refused file's bytes are kept too: its sender may overwrite it before anyone looks.
        kept = self._background.submit(self._store.keep, self._copy, sha256)
        try:
            reading = readings.read(writer, self._copy, options, self._reading_id)
        finally:
            kept.result()
        self._reading_id += 1
        delivery = self._add(offer, sha256, reading)
        landing.rows_read += reading.summary.rows_read
        landing.rows_quarantined += reading.summary.rows_quarantined
        landing.rows_filtered += reading.summary.rows_filtered
        for text in reading.summary.warnings:
            self.warn_once(offer.source, offer.path, delivery.delivery_id, text, f"{offer.path}: {text}")
        if offer.kind != "table":
            loaded = Loaded(delivery.delivery_id, offer.source, offer.path, sha256, delivery.size_bytes or 0)
            for cut, text in self._cuts.find(loaded, self._copy):
                self.warn_once(cut.source, cut.path, cut.delivery_id, f"delivery {cut.delivery_id} is cut", text)
            self._cuts.remember(loaded)
        return True

    def _load_report(self, offer: Offer, sha256: str) -> bool:
        if offer.kind != "link":
            self._store.keep(self._copy, sha256)
        content = Content.read(self._copy)
        if offer.kind == "link":
            # By content, because a sheet's export can have other bytes each time.
            if content.digest in self._digests.get(offer.path, ()):
                return False
            self._store.keep(self._copy, sha256)
        self._add(offer, sha256, content)
        self.landing.rows_read += len(content.rows)
        return True

    def _add(self, offer: Offer, sha256: str | None, outcome: readings.Reading | Content | FileRefusedError) -> _Delivery:
        """A refused file keeps its id when it is tried again, and lands when it first loads."""
        scope, now = self._scope(offer.kind, offer.source, offer.path, sha256), self._writer.now
        if not (earlier := self._refused.pop((scope, sha256), None)):
            self._last_id += 1
            earlier = _Refused(self._last_id, now)
        if isinstance(outcome, FileRefusedError):
            self._refused[scope, sha256], now = earlier, earlier.first_seen
            self._still_offered.add(earlier.delivery_id)
        elif sha256:
            self._take(scope, offer.path, sha256)
            self.landing.loaded.append(offer.path)
        size_bytes = self._copy.stat().st_size if sha256 else offer.size_bytes
        self._group.append(_Delivery(earlier.delivery_id, offer, sha256, size_bytes, now, outcome))
        return self._group[-1]

    def _commit(self) -> None:
        if not (self._group or self._warnings):
            return
        writer, group = self._writer, self._group
        self._store.sync()
        with self._warehouse.transaction():
            insert(self._warehouse, "raw.deliveries", list(map(self._row, group)), replacing="delivery_id")
            insert(self._warehouse, "raw.warnings", self._warnings)
            readings.record(writer, {new.delivery_id: new.outcome for new in group if isinstance(new.outcome, readings.Reading)})
            for new in group:
                if isinstance(new.outcome, Content):
                    report_queue.record(writer, new.delivery_id, new.offer.path, new.outcome)
        self._group, self._warnings = [], []

    def _row(self, new: _Delivery) -> dict[str, object]:
        return {
            "delivery_id": new.delivery_id,
            "feed": self._feed,
            "origin": new.offer.kind,
            "source": new.offer.source,
            "path": new.offer.path,
            "sha256": new.sha256,
            "size_bytes": new.size_bytes,
            "landed_at": new.landed_at,
            "refusal": str(new.outcome) if isinstance(new.outcome, FileRefusedError) else None,
            "is_in_inbox": True,
            "is_withdrawn": False,
            "run_id": self._writer.run_id,
        }

    def _was_looked_for(self, path: str) -> bool:
        """What is behind an outage is not gone, and nor is a report that this run was not asked for."""
        places = (outage.path.removesuffix(" (URL)") if outage.kind == "url" else outage.path for outage in self._outages.values())
        return self._is_asked_for(path) and not any(f"{path}/".startswith(f"{place}/") for place in places)

    def _finish(self) -> None:
        """Record how things stand: which refused files are still there, what each path holds, and what can't be read."""
        warehouse, writer = self._warehouse, self._writer
        gone = [number for number, path in self._were_offered.items() if number not in self._still_offered and self._was_looked_for(path)]
        removed = [path for path in self._known.keys() - self._seen.keys() if self._was_looked_for(path)]
        changed = [{"path": path, **vars(copy)} for path, copy in self._seen.items() if self._known.get(path) != copy]
        since = dict(warehouse.rows("select path, first_seen from raw.outages where feed = ?", self._feed))
        outages = [
            {**vars(outage), "feed": self._feed, "first_seen": since.get(path, writer.now), "run_id": writer.run_id}
            for path, outage in self._outages.items()
        ]
        with warehouse.transaction():
            if returned := sorted(self._still_offered - self._were_offered.keys()):
                warehouse.execute("update raw.deliveries set is_in_inbox = true where delivery_id in ?", returned)
            if gone:
                warehouse.execute("update raw.deliveries set is_in_inbox = false where delivery_id in ? and refusal is not null", gone)
            delete(warehouse, "control.inbox", "path", removed)
            insert(warehouse, "control.inbox", changed, replacing="path")
            delete(warehouse, "raw.outages", "path", [path for path in since if self._is_asked_for(path)])
            insert(warehouse, "raw.outages", outages)
