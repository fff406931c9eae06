"""The downstream report: each version's key columns, at published/reports/NAME/VERSION.csv."""

import hashlib
import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

from waybill.core.csvtext import csv_line
from waybill.core.files import move_into_place
from waybill.core.home import Home
from waybill.core.wording import listed
from waybill.publishing.reports import versions
from waybill.publishing.reports.published import Version, read_rows
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

LONGEST_FOLDER_BYTES = 255
_UNSAFE = re.compile(r"^\.|[/\\\x00-\x1f]|%(?=2[EF5]|5C|[01][0-9A-F])")


@dataclass
class Written:
    files: list[tuple[Version, Path]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def location(home: Home, name: str, number: int) -> Path:
    """What would lead out of a report's own folder is spelled as in a URL, so `eu/rates` is in `eu%2Frates`."""
    folder = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name)
    if not 0 < len(folder.encode()) <= LONGEST_FOLDER_BYTES:
        folder = f"{folder[:50]}%{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return home.published / "reports" / folder / f"{number}.csv"


def write_missing(writer: Writer) -> Written:
    """The file is its own record: it appears whole by a rename, and one that is there is never written again."""
    written, draft = Written(), writer.home.scratch / "keys.csv"
    for version in versions.recorded(writer):
        target = location(writer.home, version.report_name, version.number)
        if target.exists():
            continue
        places = _key_places(writer, version, written)
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.write(csv_line([version.columns[place] for place in places]))
            for row in read_rows(writer.warehouse, writer.home, version):
                file.write(csv_line([row[place] if place < len(row) else "" for place in places]))
        move_into_place(draft, target)
        written.files.append((version, target))
    return written


def _key_places(writer: Writer, version: Version, written: Written) -> list[int]:
    report = writer.settings.reports.get(version.report_name)
    found = {name: _place(name, version.columns) for name in (report.key if report else ())}
    places = [place for place in found.values() if place is not None] or [0]
    if missing := [name for name, place in found.items() if place is None]:
        written.warnings.append(
            f"Version {version.number} of the report {version.report_name} has no column {listed(missing)}, so its "
            f"downstream file has {listed(version.columns[place] for place in places)}. In waybill.toml, take its key "
            f"from {listed(version.columns, most=20)}."
        )
        log.warning("%s", written.warnings[-1])
    return places


def _place(name: str, columns: list[str]) -> int | None:
    if name in columns:
        return columns.index(name)
    return next((place for place, column in enumerate(columns) if column.casefold() == name.strip().casefold()), None)
