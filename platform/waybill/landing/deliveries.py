"""Lands a feed: decides which files in the inbox are new deliveries, and loads or refuses each."""

import json
import logging
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from waybill.core.columns import FeedName
from waybill.core.errors import FileRefusedError
from waybill.core.wording import command
from waybill.landing import readings, store
from waybill.landing.formats import limits
from waybill.landing.inbox import InboxFile, StillGrowingError, find_files
from waybill.warehouse import disk
from waybill.warehouse.engines import carrier_table
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

COARSEST_FILE_CLOCK_SECONDS = 2
"""A file changed this recently could change again and keep its stamp, so its hash is not remembered."""


@dataclass
class Landing:
    """What one call of `land` did."""

    loaded: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    growing: list[str] = field(default_factory=list)
    skipped: int = 0
    rows_read: int = 0
    rows_quarantined: int = 0


def land(writer: Writer, feed: FeedName) -> Landing:
    changed = readings.sources_with_changed_settings(writer)
    lander = _Lander(writer, feed)
    files = find_files(writer.home, feed)
    if feed == "carriers" and (table := carrier_table.export(writer)):
        files.append(InboxFile(*table, table[0].stat()))
    seen = set(writer.warehouse.rows("select path, size_bytes from raw.deliveries where feed = ?", feed))
    unseen = [file for file in files if (file.path, file.status.st_size) not in seen and not lander.has_hashed(file)]
    # A file past the limit is refused without being copied.
    disk.require_room(writer.home, (file.location for file in unseen if file.status.st_size <= limits.FILE_BYTES))
    for file in files:
        lander.consider(file)
    lander.finish()
    known_sources = writer.warehouse.column("select distinct source from raw.deliveries where feed = ?", feed)
    for source in sorted(set(changed) & set(known_sources)):
        log.warning(
            "The settings of %s have changed, and apply to new deliveries only. For the earlier ones, run `%s`.",
            *(source, command("reread", source)),
        )
    return lander.landing


class _Lander:
    def __init__(self, writer: Writer, feed: FeedName) -> None:
        self.landing = Landing()
        self._writer, self._warehouse, self._feed = writer, writer.warehouse, feed
        self._known_hashes = {
            (path, stamp): sha256
            for path, stamp, sha256 in self._warehouse.rows(
                "select path, stamp, sha256 from control.inbox where starts_with(path, ?)", f"{feed}/"
            )
        }
        self._hashes: dict[tuple[str, str], str] = {}
        self._still_refused: set[int] = set()
        self._taken: dict[str, set[str | None]] = defaultdict(set)
        self._refused: dict[tuple[str, str | None], int] = {}
        self._withdrawn_unloaded: set[tuple[str, str | None]] = set()
        for delivery_id, source, path, sha256, is_loaded, is_withdrawn in self._warehouse.rows(
            """
            select delivery_id, source, path, sha256, refusal is null, is_withdrawn
            from raw.deliveries
            left join (select delivery_id, min(reading_id) as place from raw.readings group by all) using (delivery_id)
            where feed = ?
            order by place
            """,
            feed,
        ):
            scope = self._scope(source, path, sha256)
            if is_loaded:
                self._take(scope, sha256)
            elif is_withdrawn:
                self._withdrawn_unloaded.add((scope, sha256))
            else:
                self._refused[scope, sha256] = delivery_id

    def _scope(self, source: str, path: str, sha256: str | None) -> str:
        """Within what equal bytes are one delivery. A file that could not be copied is known only by its path."""
        return path if self._feed == "carriers" or sha256 is None else source

    def _take(self, scope: str, sha256: str) -> None:
        if self._feed == "carriers":
            # Master data can return to earlier content, so only a path's latest delivery is a repeat.
            self._taken[scope].clear()
        self._taken[scope].add(sha256)

    def _is_repeat(self, file: InboxFile, sha256: str | None) -> bool:
        scope = self._scope(file.source, file.path, sha256)
        return (
            sha256 in self._taken[scope]
            or (scope, sha256) in self._withdrawn_unloaded
            or self._refused.get((scope, sha256)) in self._still_refused
        )

    def has_hashed(self, file: InboxFile) -> bool:
        return (file.path, file.stamp) in self._known_hashes

    def consider(self, file: InboxFile) -> None:
        sha256 = self._known_hashes.get((file.path, file.stamp))
        if sha256 and self._is_repeat(file, sha256):
            self._hashes[file.path, file.stamp] = sha256
            self.landing.skipped += 1
            return
        log.info("Reading %s", file.path)
        sha256 = None
        is_at_rest = time.time() - file.status.st_ctime > COARSEST_FILE_CLOCK_SECONDS
        try:
            sha256 = file.copy_to(self._writer.home.scratch / "delivery")
            if is_at_rest:
                self._hashes[file.path, file.stamp] = sha256
            if self._is_repeat(file, sha256):
                self.landing.skipped += 1
            else:
                self._load(file, sha256)
        except StillGrowingError:
            log.warning("%s is still being written, and waits for the next run.", file.path)
            self.landing.growing.append(file.path)
        except FileRefusedError as refusal:
            if not self._is_repeat(file, sha256):
                self._still_refused.add(self._record(file, sha256, str(refusal)))
                self.landing.refused.append(file.path)
                log.warning("%s was refused: %s", file.path, refusal)

    def _load(self, file: InboxFile, sha256: str) -> None:
        writer, copy = self._writer, self._writer.home.scratch / "delivery"
        options = readings.options_under(writer.settings, self._feed, file.source, writer.now)
        # A refused file's bytes are kept too: its sender may overwrite it before anyone looks.
        with ThreadPoolExecutor(1) as background:
            kept = background.submit(store.keep, writer.home, copy, sha256)
            try:
                reading = readings.read(writer, copy, options, readings.next_reading_id(writer))
            finally:
                kept.result()
        with self._warehouse.transaction():
            readings.record(writer, self._record(file, sha256, None), reading)
        self._take(self._scope(file.source, file.path, sha256), sha256)
        self.landing.loaded.append(file.path)
        self.landing.rows_read += reading.summary.rows_read
        self.landing.rows_quarantined += reading.summary.rows_quarantined

    def _record(self, file: InboxFile, sha256: str | None, refusal: str | None) -> int:
        """A refused file keeps its id when it is tried again, and lands when it first loads."""
        writer, key = self._writer, (self._scope(file.source, file.path, sha256), sha256)
        delivery_id = self._refused.pop(key, None)
        if delivery_id is None:
            delivery_id = self._warehouse.value("select coalesce(max(delivery_id), 0) + 1 from raw.deliveries")
            self._warehouse.execute(
                "insert into raw.deliveries values (?, ?, ?, ?, ?, ?, ?, ?, true, false, ?)",
                *(delivery_id, self._feed, file.source, file.path, sha256, file.status.st_size),
                *(writer.now, refusal, writer.run_id),
            )
        else:
            self._warehouse.execute(
                "update raw.deliveries set path = ?, refusal = ?, run_id = ?, landed_at = coalesce(?, landed_at) "
                "where delivery_id = ?",
                *(file.path, refusal, writer.run_id, None if refusal else writer.now, delivery_id),
            )
        if refusal:
            self._refused[key] = delivery_id
        return int(delivery_id)

    def finish(self) -> None:
        with self._warehouse.transaction():
            self._warehouse.execute(
                "update raw.deliveries set is_in_inbox = list_contains(?::bigint[], delivery_id) "
                "where feed = ? and refusal is not null and not is_withdrawn",
                *(sorted(self._still_refused), self._feed),
            )
            if self._hashes != self._known_hashes:
                self._warehouse.execute("delete from control.inbox where starts_with(path, ?)", f"{self._feed}/")
                self._warehouse.execute(
                    "insert into control.inbox select entry[1], entry[2], entry[3] "
                    "from unnest(cast(cast(? as json) as varchar[][])) as entries (entry)",
                    json.dumps([[*key, sha256] for key, sha256 in self._hashes.items()]),
                )
