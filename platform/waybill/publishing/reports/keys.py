"""The downstream report: each version's key columns, at published/reports/NAME/VERSION.csv."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from waybill.core.csvtext import csv_line
from waybill.core.files import move_into_place
from waybill.core.wording import listed
from waybill.publishing.reports import versions
from waybill.publishing.reports.published import Version, read_rows
from waybill.publishing.reports.published import location as location
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


@dataclass
class Written:
    files: list[tuple[Version, Path]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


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
