"""The typed rows of each reading: one Parquet file, which never changes once its reading is recorded."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from waybill.core.columns import FEEDS, FeedName
from waybill.core.files import are_as_written, sha256_of, sync
from waybill.core.home import Home
from waybill.core.sqltext import file_to_read
from waybill.warehouse import parquet
from waybill.warehouse.connection import Warehouse
from waybill.warehouse.parquet import Columns

_BY_READING = {"reading_id": "bigint"}


@dataclass(frozen=True)
class RowsFile:
    reading_id: int
    row_count: int
    columns: str
    path: Path


def location(home: Home, feed: str, reading_id: int) -> Path:
    return home.rows.joinpath(feed, f"reading_id={reading_id}", "rows.parquet")


def files(records: Warehouse, home: Home, feed: str | None, condition: str = "true") -> list[RowsFile]:
    """Of one feed, or of all."""
    rows = records.rows(
        "select reading_id, row_count, columns, feed from raw.files "
        f"where feed = coalesce(?, feed) and {condition} order by reading_id",
        feed,
    )
    return [RowsFile(number, count, columns, location(home, own, number)) for number, count, columns, own in rows]


def columns(records: Warehouse, feed: str) -> dict[str, str]:
    return _columns_by_feed(records)[feed]


def _columns_by_feed(records: Warehouse) -> dict[str, dict[str, str]]:
    """A record of an earlier format lacks the newer feeds, which then have their own columns and no rows."""
    known = records.recall("select feed, name, sql_type from raw.columns order by is_declared, name")
    return {
        name: {**_BY_READING, "line": "bigint"}
        | ({each: kind for own, each, kind in known if own == name} or {c.name: c.sql_type for c in feed.columns})
        | {"reason": "varchar"}
        for name, feed in FEEDS.items()
    }


def scans(records: Warehouse, home: Home) -> dict[str, str]:
    """All rows of each feed."""
    used = records.column("select distinct feed from raw.files")
    return {
        feed: scan(files(records, home, feed) if feed in used else (), wanted)
        for feed, wanted in _columns_by_feed(records).items()
    }


def scan(rows_files: Iterable[RowsFile], wanted: Columns) -> str:
    return parquet.scan(((file.path, file.columns) for file in rows_files), wanted, _BY_READING)


class _Writer(Protocol):
    @property
    def warehouse(self) -> Warehouse: ...

    @property
    def home(self) -> Home: ...


class Rows:
    """One reading's rows. They count for nothing until `keep` is called, and the next reading may take their place."""

    def __init__(self, writer: _Writer, feed: FeedName, reading_id: int) -> None:
        self._writer, self._feed, self._reading_id = writer, feed, reading_id
        self._file = location(writer.home, feed, reading_id)

    @property
    def relation(self) -> str:
        return parquet.read([self._file], _BY_READING)

    def write(self, select: str) -> None:
        """The query gives `line`, the feed's columns and `reason`."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        query = f"select cast({self._reading_id} as bigint) as reading_id, * from ({select})"
        parquet.write(self._writer.warehouse, query, self._file)

    def clear(self) -> None:
        shutil.rmtree(self._file.parent, ignore_errors=True)

    def keep(self) -> None:
        """Make the rows last. Call it in the transaction that records the reading."""
        keep(self._writer.warehouse, self._writer.home, self._feed, self._reading_id)


def keep(warehouse: Warehouse, home: Home, feed: str, *reading_ids: int) -> None:
    """Many at once cost few statements, and sync the folders that they share once."""
    kept = {str(location(home, feed, reading_id)): reading_id for reading_id in reading_ids}
    for path in {path for file in map(Path, kept) for path in (file, *file.parents[:4])}:
        sync(path)
    listed = f"[{', '.join(file_to_read(Path(file)) for file in kept)}]"
    found = warehouse.rows(
        f"""
        select file_name, any_value(num_rows), string_agg(concat(name, type, logical_type), ' ' order by name)
        from parquet_file_metadata({listed}) inner join parquet_schema({listed}) using (file_name)
        group by file_name order by file_name
        """
    )
    examples = {schema: file for file, _, schema in found}
    described = {schema: parquet.columns_in(warehouse, Path(file)) for schema, file in examples.items()}
    rows = [
        [kept[file], feed, count, described[schema], sha256_of(Path(file)), Path(file).stat().st_size]
        for file, count, schema in found
    ]
    warehouse.execute(f"delete from raw.files where reading_id in ({', '.join(map(str, reading_ids))})")
    warehouse.execute(
        "insert into raw.files select f[1], f[2], f[3], f[4], f[5], f[6] "
        "from unnest(cast(cast(? as json) as varchar[][])) as files (f)",
        json.dumps(rows),
    )


def damaged(records: Warehouse, home: Home) -> list[tuple[str, int]]:
    """The feed and reading of each file that is not as it was written."""
    kept = records.rows("select feed, reading_id, sha256 from raw.files order by reading_id")
    are_whole = are_as_written((location(home, *each[:2]) for each in kept), (sha256 for *_, sha256 in kept))
    return [each[:2] for each, is_whole in zip(kept, are_whole, strict=True) if not is_whole]
