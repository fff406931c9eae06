"""One feed's deliveries: which bytes would be a repeat, and the record of those that are not.

Earlier deliveries are read once and new ones are committed in groups, so that no file costs a query or a sync.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from waybill.core.columns import REFERENCE_FEEDS, source_of
from waybill.core.errors import FileRefusedError
from waybill.landing import readings, store
from waybill.landing.cuts import Cuts, Loaded
from waybill.landing.formats.limits import MIB
from waybill.landing.origins.offers import Offer
from waybill.landing.reports import queue as report_queue
from waybill.landing.reports.content import Content
from waybill.warehouse.records import insert
from waybill.warehouse.writer import Writer

GROUP_FILES, GROUP_BYTES = 250, 32 * MIB
"""After a kill, the last group simply lands again."""

Outcome = readings.Reading | Content | FileRefusedError


@dataclass(frozen=True)
class _Refused:
    delivery_id: int
    first_seen: datetime
    is_withdrawn: bool = False


class Register:
    def __init__(self, writer: Writer, feed: str) -> None:
        self.store, self.cuts = store.Keeper(writer.home), Cuts(writer.home)
        self.sizes: set[tuple[str, int | None]] = set()
        """The path and size of each delivery."""
        self._writer, self._warehouse, self._feed = writer, writer.warehouse, feed
        self._last_id: int = self._warehouse.value("select coalesce(max(delivery_id), 0) from raw.deliveries")
        self._taken: dict[str, set[str]] = {}
        self._ever_taken: set[tuple[str, str]] = set()
        self._refused: dict[tuple[str, str | None], _Refused] = {}
        self._were_offered: dict[int, str] = {}
        self._still_offered: set[int] = set()
        self._warned = set(self._warehouse.rows("select source, subject from raw.warnings where feed = ?", feed))
        self._rows: list[dict[str, object]] = []
        self._outcomes: dict[int, tuple[str, Outcome]] = {}
        self._warnings: list[dict[str, object]] = []
        self._replacements: dict[int, int] = {}
        self._group_bytes = 0
        self._recall()

    def _recall(self) -> None:
        rows = self._warehouse.rows(
            """
            select
                delivery_id, origin, source, path, sha256, size_bytes, landed_at, refusal is null, is_in_inbox,
                is_withdrawn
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
        )
        for number, kind, source, path, sha256, size_bytes, landed_at, is_loaded, is_offered, is_withdrawn in rows:
            scope = self._scope(kind, source, path, sha256)
            self.sizes.add((path, size_bytes))
            if is_loaded:
                self._take(scope, path, sha256)
                if not is_withdrawn:
                    self.cuts.remember(Loaded(number, source, path, sha256, size_bytes))
            elif sha256 or is_offered:
                self._refused[scope, sha256] = _Refused(number, landed_at, is_withdrawn)
                if is_offered:
                    self._were_offered[number] = path

    def _scope(self, kind: str, source: str, path: str, sha256: str | None) -> str:
        """Within what equal bytes are one delivery. A file that could not be copied is known only by its path."""
        if self._feed in (*REFERENCE_FEEDS, "reports") or kind == "table" or sha256 is None:
            return path
        if self._feed == "costs":
            # By today's sections, since release 1 gave every folder's files to the source `costs`.
            return source_of(path) if source_of(path) in self._writer.settings.sources else "costs"
        return source

    def _take(self, scope: str, path: str, sha256: str) -> None:
        if scope == path:
            # Reference data and reports can return to earlier content, so only a path's latest delivery is a repeat.
            self._taken[scope] = set()
        self._taken.setdefault(scope, set()).add(sha256)
        self._ever_taken.add((scope, sha256))

    def is_repeat(self, offer: Offer, sha256: str | None) -> bool:
        """Refused bytes are tried once in each run, unless they are withdrawn."""
        scope = self._scope(offer.kind, offer.source, offer.path, sha256)
        if sha256 in self._taken.get(scope, ()) and not offer.is_new:
            return True
        if (refused := self._refused.get((scope, sha256))) and refused.is_withdrawn:
            self._still_offered.add(refused.delivery_id)
        return refused is not None and refused.delivery_id in self._still_offered

    def is_refused(self, offer: Offer, sha256: str) -> bool:
        return (self._scope(offer.kind, offer.source, offer.path, sha256), sha256) in self._refused

    def is_settled(self, offer: Offer, sha256: str) -> bool:
        """Whether these bytes have loaded, or were refused and then withdrawn."""
        scope = self._scope(offer.kind, offer.source, offer.path, sha256)
        refused = self._refused.get((scope, sha256))
        return refused.is_withdrawn if refused else (scope, sha256) in self._ever_taken

    def add(self, offer: Offer, sha256: str | None, size_bytes: int | None, outcome: Outcome) -> int:
        """Returns the delivery's id. A refused file keeps its id, and lands when it first loads."""
        scope, now = self._scope(offer.kind, offer.source, offer.path, sha256), self._writer.now
        is_refused = isinstance(outcome, FileRefusedError)
        if not (earlier := self._refused.pop((scope, sha256), None)):
            self._last_id += 1
            earlier = _Refused(self._last_id, now)
        if is_refused:
            self._refused[scope, sha256] = earlier
            self._still_offered.add(earlier.delivery_id)
        elif sha256:
            self._take(scope, offer.path, sha256)
        self._rows.append(
            {
                "delivery_id": earlier.delivery_id,
                "feed": self._feed,
                "origin": offer.kind,
                "source": offer.source,
                "path": offer.path,
                "sha256": sha256,
                "size_bytes": size_bytes,
                "landed_at": earlier.first_seen if is_refused else now,
                "refusal": str(outcome) if is_refused else None,
                "is_in_inbox": True,
                "is_withdrawn": False,
                "run_id": self._writer.run_id,
                "modified_at": offer.modified_at,
            }
        )
        self._outcomes[earlier.delivery_id] = offer.path, outcome
        self._group_bytes += size_bytes or 0
        return earlier.delivery_id

    def replace(self, cut: Loaded, whole: Loaded) -> None:
        self._replacements[cut.delivery_id] = whole.delivery_id

    def add_warning(self, source: str, path: str, delivery_id: int | None, subject: str, message: str) -> bool:
        """Returns whether the subject is new to that source. Only then is it recorded."""
        if is_new := (source, subject) not in self._warned:
            self._warned.add((source, subject))
            about = {"feed": self._feed, "source": source, "path": path, "delivery_id": delivery_id}
            self._warnings.append({"run_id": self._writer.run_id, **about, "subject": subject, "message": message})
        return is_new

    def commit_if_due(self) -> None:
        # A report's content would wait in memory, and calendars and prices are held against the ones before.
        most_files = 1 if self._feed in ("reports", "calendar", "prices") else GROUP_FILES
        if len(self._rows) >= most_files or self._group_bytes >= GROUP_BYTES:
            self._commit()

    def _commit(self) -> None:
        self.store.sync()
        with self._warehouse.transaction():
            insert(self._warehouse, "raw.deliveries", self._rows, replacing="delivery_id")
            insert(self._warehouse, "raw.warnings", self._warnings)
            while self._replacements:
                self._warehouse.execute(
                    "update raw.deliveries set replaced_by = $2 where delivery_id = $1", *self._replacements.popitem()
                )
            read = {}
            for delivery_id, (path, outcome) in self._outcomes.items():
                if isinstance(outcome, Content):
                    report_queue.record(self._writer, delivery_id, path, outcome)
                elif isinstance(outcome, readings.Reading):
                    read[delivery_id] = outcome
            readings.record(self._writer, read)
        self._rows, self._outcomes, self._warnings, self._group_bytes = [], {}, [], 0

    def close(self, was_looked_for: Callable[[str], bool]) -> None:
        """Commit the rest, and record which refused files have gone or come back."""
        self._commit()
        gone = {number for number, path in self._were_offered.items() if was_looked_for(path)} - self._still_offered
        for numbers, is_there in ((gone, False), (self._still_offered - self._were_offered.keys(), True)):
            if numbers:
                self._warehouse.execute(
                    "update raw.deliveries set is_in_inbox = ? where refusal is not null and delivery_id in ?",
                    *(is_there, sorted(numbers)),
                )
