"""Tells whether a run would find work in the reports, without the writer's lock and without dbt.

It compares the reports with what the last run published of them, so it keeps no state of its own.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from waybill.core.errors import FileRefusedError
from waybill.core.files import sha256_of
from waybill.core.home import Home
from waybill.core.settings.reports import ReportSettings
from waybill.landing.formats import limits
from waybill.landing.origins.links import download
from waybill.landing.origins.offers import Copy, Offer, UnreachableError
from waybill.landing.reports import queue, sources
from waybill.landing.reports.content import Content
from waybill.publishing.reports import keys
from waybill.warehouse.reader import read_record

LONGEST_DOWNLOAD_SECONDS = 25
"""Dagster stops a sensor after a minute."""


@dataclass
class Outlook:
    changed: dict[str, str] = field(default_factory=dict)
    """For each report that has changed, a text that differs when it changes again. A link that dies or returns has."""
    unreachable: dict[str, str] = field(default_factory=dict)
    is_unfinished: bool = False
    """A change has landed, and still lacks its version or its downstream file."""


def look(home: Home, at_urls: bool = True) -> Outlook:
    settings, outlook = home.settings(), Outlook()
    seen, dead, readings = dict[str, Copy](), list[str](), dict[str, tuple[str, int]]()
    if home.catalog.exists():
        with read_record(home) as reader:
            rows = reader.rows("select path, sha256, stamp from control.inbox where starts_with(path, 'reports/')")
            seen, readings = {path: Copy(*marks) for path, *marks in rows}, queue.latest_readings(reader)
            dead = reader.column("select path from raw.outages")
            latest = reader.rows("select report_name, max(report_version) from published.report_versions group by all")
            outlook.is_unfinished = bool(
                reader.rows("select 1 from control.next_report_captures union select 1 from control.report_changes")
            ) or not all(keys.location(home, name, number).exists() for name, number in latest)
    for offer in sources.find(home, settings):
        if isinstance(offer, Offer) and offer.stamp and _has_changed(offer, seen.get(offer.path)):
            outlook.changed[sources.name_of(offer.path)] = offer.stamp
    links = {name: sources.link_path(name) for name, report in settings.reports.items() if report.url and at_urls}
    with ThreadPoolExecutor(16) as pool:
        polls = {name: pool.submit(_poll, home, settings.reports[name], seen.get(path)) for name, path in links.items()}
    for name, path in links.items():
        try:
            mark = polls[name].result()
        except UnreachableError as error:
            outlook.unreachable[name], mark = str(error).removesuffix("."), None
        if path in seen and mark in (readings.get(path, ()) if seen[path].sha256 else ["refused"]):
            mark = None
        # A run records the outage, so that it can alert when it has lasted.
        if mark or (name in outlook.unreachable) != (path in dead):
            outlook.changed[name] = mark or f"was dead: {path in dead}"
    return outlook


def _has_changed(offer: Offer, seen: Copy | None) -> bool:
    if seen and seen.stamp == offer.stamp:
        return False
    if not (seen and offer.location) or (offer.size_bytes or 0) > limits.REPORT_BYTES:
        return True
    try:
        return sha256_of(offer.location) != seen.sha256
    except OSError:
        return True


def _poll(home: Home, report: ReportSettings, seen: Copy | None) -> str | None:
    """The digest of what the link gives, or None if those are the bytes that were seen."""
    hurried = report.model_copy(update={"timeout_seconds": min(report.timeout_seconds, LONGEST_DOWNLOAD_SECONDS)})
    with tempfile.TemporaryDirectory(prefix="waybill-") as folder:
        copy = Path(folder) / "report"
        try:
            fetched = download(home, hurried, copy, seen)
            return None if seen and seen.sha256 == fetched.sha256 else Content.read(copy).digest
        except FileRefusedError:
            return "refused"
