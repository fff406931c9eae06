"""Tells whether a run would find work in the reports, without the writer's lock and without dbt.

It compares the reports with what the last run published of them, so it keeps no state of its own.
"""

import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from waybill.core.errors import FileRefusedError
from waybill.core.files import sha256_of
from waybill.core.home import Home
from waybill.landing.formats import limits
from waybill.landing.reports.content import Content
from waybill.landing.reports.download import UnreachableError, download
from waybill.landing.reports.sources import FileSource, UrlSource, find_sources
from waybill.publishing.reports import keys
from waybill.warehouse.reader import read_published

LONGEST_DOWNLOAD_SECONDS = 25
"""Dagster stops a sensor after a minute."""


@dataclass(frozen=True)
class _Seen:
    stamp: str | None
    sha256: str | None
    digest: str | None


@dataclass
class Outlook:
    changed: dict[str, str] = field(default_factory=dict)
    """For each report that has changed, a text that differs when it changes again."""
    unreachable: dict[str, str] = field(default_factory=dict)
    is_unfinished: bool = False
    """A change has landed, and still lacks its version or its downstream file."""


def look(home: Home, at_urls: bool = True) -> Outlook:
    sources, outlook = find_sources(home, home.settings()), Outlook()
    seen: Mapping[str, _Seen] = {}
    if home.catalog.exists():
        with read_published(home) as reader:
            rows = reader.rows("select path, stamp, sha256, digest from history.report_sources")
            seen = {path: _Seen(*marks) for path, *marks in rows}
            latest = reader.rows("select report_name, max(report_version) from report_versions group by all")
            outlook.is_unfinished = bool(reader.value("select count(*) from history.waiting_reports")) or not all(
                keys.location(home, name, number).exists() for name, number in latest
            )
    for file in sources.files:
        if _has_changed(file, seen.get(file.path)):
            outlook.changed[file.name] = file.file.stamp
    with ThreadPoolExecutor(16) as pool:
        polls = {url.name: pool.submit(_poll, url, seen.get(url.path)) for url in sources.urls if at_urls}
    for name, poll in polls.items():
        try:
            if mark := poll.result():
                outlook.changed[name] = mark
        except UnreachableError as error:
            outlook.unreachable[name] = str(error)
    return outlook


def _has_changed(source: FileSource, seen: _Seen | None) -> bool:
    if seen is None:
        return True
    if seen.stamp == source.file.stamp:
        return False
    try:
        return source.file.status.st_size > limits.REPORT_BYTES or sha256_of(source.file.location) != seen.sha256
    except OSError:
        return True


def _poll(source: UrlSource, seen: _Seen | None) -> str | None:
    """The mark of the new content, or None if it has not changed."""
    seconds = min(source.settings.timeout_seconds, LONGEST_DOWNLOAD_SECONDS)
    settings = source.settings.model_copy(update={"timeout_seconds": seconds})
    with tempfile.TemporaryDirectory(prefix="waybill-") as folder:
        copy = Path(folder) / "report"
        try:
            fetched = download(settings, copy, seen.stamp if seen else None)
            if fetched is None or (seen and seen.sha256 == fetched.sha256):
                return None
            digest = Content.read(copy).digest
        except FileRefusedError:
            digest = None
    return None if seen and seen.digest == digest else digest or "refused"
