"""Reads report versions from the published side. It takes no lock."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import file_to_read
from waybill.core.wording import listed
from waybill.warehouse import Warehouse

LONGEST_FOLDER_BYTES = 255
_UNSAFE = re.compile(r"^\.|[/\\\x00-\x1f]|%(?=2[EF5]|5C|[01][0-9A-F])")


@dataclass(frozen=True)
class Version:
    report_name: str
    number: int
    row_count: int
    columns: list[str]
    rows_file: str
    """Under published/."""


def location(home: Home, name: str, number: int) -> Path:
    """Of a downstream file. What would lead out of a report's own folder is spelled as in a URL, as `eu%2Frates`."""
    folder = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name)
    if not 0 < len(folder.encode()) <= LONGEST_FOLDER_BYTES:
        folder = f"{folder[:50]}%{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return home.published / "reports" / folder / f"{number}.csv"


def find_version(reader: Warehouse, name: str, number: int | None = None, at: datetime | None = None) -> Version:
    """The version with this number, else the one in force at that time, else the latest."""
    rows = reader.rows(
        "select captured_at, report_name, report_version, row_count, column_names, rows_file from report_versions "
        "where report_name = ? order by report_version",
        name.encode(errors="surrogateescape").decode(errors="backslashreplace"),
    )
    if not rows:
        names = reader.column("select distinct report_name from report_versions order by report_name")
        known = f"The reports are {listed(names, most=20)}." if names else "Put one in inbox/reports/, and run a load."
        raise WaybillError(f"No report named {name} has a version. {known}")
    versions = [Version(*row[1:]) for row in rows if at is None or row[0] <= at]
    if not versions:
        raise WaybillError(f"The report {name} had no version at {at} UTC. Its first was captured at {rows[0][0]}.")
    if number is None:
        return versions[-1]
    for version in versions:
        if version.number == number:
            return version
    raise WaybillError(f"The report {name} has no version {number}. Its latest is version {versions[-1].number}.")


def read_rows(database: Warehouse, home: Home, version: Version) -> Iterator[list[str]]:
    """In the order in which the version first came. A row may be shorter or longer than the header."""
    file = home.published / version.rows_file
    if not file.exists():
        raise WaybillError(
            f"{file}, with version {version.number} of the report {version.report_name}, is missing. "
            "Restore it from a backup of the home."
        )
    with database.connection.cursor() as cursor:
        cursor.execute(f"select cells from read_parquet({file_to_read(file)}, hive_partitioning = false) order by line")
        while batch := cursor.fetchmany(10_000):
            yield from (cells for (cells,) in batch)
