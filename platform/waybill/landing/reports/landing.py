"""Lands reports: records each new file or download as a delivery, and queues its content for the snapshot."""

import logging
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from waybill.core.errors import FileRefusedError
from waybill.landing import store
from waybill.landing.deliveries import COARSEST_FILE_CLOCK_SECONDS
from waybill.landing.formats import limits
from waybill.landing.inbox import StillGrowingError
from waybill.landing.reports.content import Content
from waybill.landing.reports.download import UnreachableError, download
from waybill.landing.reports.queue import queue_changes
from waybill.landing.reports.sources import FEED, FileSource, Source, Sources, UrlSource, find_sources
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


@dataclass
class Landing:
    """What one call of `land` did."""

    loaded: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rows_read: int = 0


def land(writer: Writer, names: Collection[str] | None = None) -> Landing:
    """Land every report, or those named."""
    sources, lander = find_sources(writer.home, writer.settings), _Lander(writer)
    for doubt in _doubts(writer, sources) if names is None else ():
        lander.warn(doubt)
    every: list[Source] = [*sources.files, *sources.urls]
    for source in every:
        if names is None or source.name in names:
            lander.consider(source)
    writer.warehouse.execute(
        "update raw.deliveries set is_in_inbox = false "
        "where feed = ? and refusal is not null and not list_contains(?::varchar[], path)",
        *(FEED, [source.path for source in every]),
    )
    return lander.landing


def _doubts(writer: Writer, sources: Sources) -> list[str]:
    files = Counter(source.name for source in sources.files)
    return [
        *(f"{source.path} is not read, because the report {source.name} has a url." for source in sources.passed_over),
        *(
            f"{count} files in inbox/reports/ are the report {name}, and the last to change counts. Keep just one."
            for name, count in files.items()
            if count > 1
        ),
        *(
            f"The report {name} is in waybill.toml, but has no url and no file in inbox/reports/."
            for name, report in writer.settings.reports.items()
            if not report.url and name not in files
        ),
    ]


@dataclass(frozen=True)
class _Latest:
    """A path's last delivery that loaded."""

    sha256: str
    digest: str
    rows_read: int


class _Lander:
    def __init__(self, writer: Writer) -> None:
        self.landing = Landing()
        self._writer, self._warehouse = writer, writer.warehouse
        self._copy = writer.home.scratch / "report"

    def warn(self, text: str) -> None:
        log.warning("%s", text)
        self.landing.warnings.append(text)

    def consider(self, source: Source) -> None:
        log.info("Reading %s", source.path)
        try:
            if isinstance(source, FileSource):
                self._land_file(source)
            else:
                self._land_url(source)
        except StillGrowingError:
            self.warn(f"{source.path} is still being written, and waits for the next run.")
        except UnreachableError as error:
            self.warn(f"The report {source.name} could not be fetched: {error}. It gets no new version.")

    def _land_file(self, source: FileSource) -> None:
        file, sha256 = source.file, None
        is_at_rest = time.time() - file.status.st_ctime > COARSEST_FILE_CLOCK_SECONDS
        try:
            if file.status.st_size > limits.REPORT_BYTES:
                limit = limits.size_text(limits.REPORT_BYTES)
                raise FileRefusedError(f"it is larger than the limit of {limit} for a report. Split it.")
            sha256 = file.copy_to(self._copy)
            if (latest := self._latest(source)) and latest.sha256 == sha256:
                self._accept(source, latest.rows_read)
            elif not self._is_withdrawn_unloaded(source, sha256):
                # A refused file's bytes are kept too: its sender may overwrite it before anyone looks.
                store.keep(self._writer.home, self._copy, sha256)
                self._load(source, sha256, Content.read(self._copy))
        except FileRefusedError as refusal:
            self._refuse(source, sha256, str(refusal), file.status.st_size)
        self._remember(source, file.stamp if is_at_rest or sha256 is None else None, sha256, None)

    def _land_url(self, source: UrlSource) -> None:
        try:
            fetched = download(source.settings, self._copy)
            assert fetched
            content = Content.read(self._copy)
        except FileRefusedError as refusal:
            # These bytes are not kept, since a login page often quotes the URL.
            self._refuse(source, None, str(refusal), None)
            self._remember(source, None, None, None)
            return
        # By content, because a sheet's export can have other bytes each time.
        if (latest := self._latest(source)) and latest.digest == content.digest:
            self._accept(source, latest.rows_read)
        else:
            store.keep(self._writer.home, self._copy, fetched.sha256)
            self._load(source, fetched.sha256, content)
        self._remember(source, fetched.etag, fetched.sha256, content.digest)

    def _latest(self, source: Source) -> _Latest | None:
        rows = self._warehouse.rows(
            "select sha256, digest, rows_read from raw.report_readings join raw.deliveries using (delivery_id) "
            "where path = ? order by reading_id desc limit 1",
            source.path,
        )
        return _Latest(*rows[0]) if rows else None

    def _load(self, source: Source, sha256: str, content: Content) -> None:
        warehouse = self._warehouse
        with warehouse.transaction():
            delivery_id = self._record(source, sha256, None, self._copy.stat().st_size)
            reading_id = warehouse.value("select coalesce(max(reading_id), 0) + 1 from raw.report_readings")
            warehouse.execute(
                "insert into raw.report_readings values (?, ?, ?, ?, ?, ?)",
                *(reading_id, delivery_id, source.name, content.header, len(content.rows), content.digest),
            )
            if content.rows:
                warehouse.execute(
                    "insert into raw.report_rows select ?, line, cells "
                    "from unnest(string_split(?, chr(10))) with ordinality as given (cells, line)",
                    *(reading_id, "\n".join(content.rows)),
                )
            queue_changes(self._writer)
        self.landing.loaded.append(source.path)
        self.landing.rows_read += len(content.rows)
        self._accept(source, len(content.rows))

    def _accept(self, source: Source, rows_read: int) -> None:
        self._mark_refused_now(source, None)
        if not rows_read:
            self.warn(f"The report {source.name} is empty, so it gets no new version. It may be being refilled.")

    def _refuse(self, source: Source, sha256: str | None, cause: str, size_bytes: int | None) -> None:
        if not self._is_withdrawn_unloaded(source, sha256):
            self._mark_refused_now(source, self._record(source, sha256, cause, size_bytes))
            self.landing.refused.append(source.path)
            self.warn(f"{source.path} was refused: {cause}")

    def _refused_before(self, source: Source, sha256: str | None) -> tuple[int | None, bool]:
        """That delivery's id, and whether it is withdrawn. One without bytes lasts until its path next loads."""
        rows = self._warehouse.rows(
            "select delivery_id, is_withdrawn from raw.deliveries where path = ? and refusal is not null "
            "and sha256 is not distinct from ? and (sha256 is not null or is_in_inbox)",
            *(source.path, sha256),
        )
        return rows[0] if rows else (None, False)

    def _is_withdrawn_unloaded(self, source: Source, sha256: str | None) -> bool:
        delivery_id, is_withdrawn = self._refused_before(source, sha256)
        if is_withdrawn:
            self._mark_refused_now(source, delivery_id)
        return is_withdrawn

    def _mark_refused_now(self, source: Source, delivery_id: int | None) -> None:
        """Whatever else was refused under this path has been overwritten."""
        self._warehouse.execute(
            "update raw.deliveries set is_in_inbox = delivery_id is not distinct from ? "
            "where path = ? and refusal is not null",
            *(delivery_id, source.path),
        )

    def _record(self, source: Source, sha256: str | None, refusal: str | None, size_bytes: int | None) -> int:
        """A refused file keeps its id when it is tried again, and lands when it first loads."""
        writer, (delivery_id, _) = self._writer, self._refused_before(source, sha256)
        if delivery_id is None:
            delivery_id = int(self._warehouse.value("select coalesce(max(delivery_id), 0) + 1 from raw.deliveries"))
            self._warehouse.execute(
                "insert into raw.deliveries (delivery_id, feed, source, path, sha256, size_bytes, landed_at, refusal, "
                "is_in_inbox, is_withdrawn, run_id) values (?, ?, ?, ?, ?, ?, ?, ?, true, false, ?)",
                *(delivery_id, FEED, FEED, source.path, sha256, size_bytes, writer.now, refusal, writer.run_id),
            )
        else:
            self._warehouse.execute(
                "update raw.deliveries set refusal = ?, run_id = ?, landed_at = coalesce(?, landed_at) "
                "where delivery_id = ?",
                *(refusal, writer.run_id, None if refusal else writer.now, delivery_id),
            )
        return delivery_id

    def _remember(self, source: Source, stamp: str | None, sha256: str | None, digest: str | None) -> None:
        with self._warehouse.transaction():
            self._warehouse.execute("delete from control.report_sources where path = ?", source.path)
            self._warehouse.execute(
                "insert into control.report_sources values (?, ?, ?, ?)", source.path, stamp, sha256, digest
            )
