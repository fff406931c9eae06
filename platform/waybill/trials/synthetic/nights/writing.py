"""Puts generated rows into an inbox, each file whole or not at all, and in bounded memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

import duckdb

from waybill.core.sqltext import literal
from waybill.trials.synthetic.histories import File
from waybill.trials.synthetic.nights.traffic import Traffic

FileFormat = Literal["csv", "parquet"]

_MEMORY_LIMIT = "1GB"
_COPY_OPTIONS = {"csv": "format csv, header, timestampformat '%Y-%m-%dT%H:%M:%SZ'", "parquet": "format parquet"}
_EVENT_ORDER = "event_timestamp, shipment_id, event_type"


@dataclass(frozen=True)
class NightSummary:
    clock: datetime
    """The `--now` to load the files with."""
    rows_by_path: dict[str, int]
    """Each file written, by its path under the inbox."""

    @property
    def event_rows(self) -> int:
        """Re-sent files included."""
        return sum(rows for path, rows in self.rows_by_path.items() if path.startswith("events/"))


class Writer:
    """A query with no rows makes no file."""

    def __init__(self, inbox: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self._inbox = inbox
        self._connection = connection
        self.rows_by_path: dict[str, int] = {}

    def hold(self, query: str) -> str:
        """Compute the rows once, and return a query for them that is good until the next call."""
        self._connection.execute(f"create or replace temporary table held as {query}")
        return "select * from held"

    def events(self, path: str, query: str, file_format: FileFormat = "csv") -> None:
        self._copy(path, f"select * from ({query}) order by {_EVENT_ORDER}", file_format)

    def costs(self, path: str, query: str) -> None:
        self._copy(path, f"select * from ({query}) order by invoice_id, shipment_id, charge_code", "csv")

    def file(self, *files: File) -> None:
        for file in files:
            draft = self._draft(file.path)
            draft.write_bytes(file.to_csv())
            self._finish(draft, file.path, len(file.rows))

    def _copy(self, path: str, query: str, file_format: FileFormat) -> None:
        draft = self._draft(path)
        copy = f"copy ({query}) to {literal(str(draft))} ({_COPY_OPTIONS[file_format]}, use_tmp_file false)"
        [(rows,)] = self._connection.execute(copy).fetchall()
        self._finish(draft, path, rows)

    def _draft(self, path: str) -> Path:
        """A name that a load running meanwhile ignores."""
        draft = (self._inbox / f"{path}.part").absolute()
        draft.parent.mkdir(parents=True, exist_ok=True)
        return draft

    def _finish(self, draft: Path, path: str, rows: int) -> None:
        if rows:
            draft.replace(self._inbox / path)
            self.rows_by_path[path] = rows
        else:
            draft.unlink()


@contextmanager
def writer_for(inbox: Path, traffic: Traffic) -> Iterator[Writer]:
    with (
        tempfile.TemporaryDirectory(prefix="waybill-synthetic-") as spill,
        duckdb.connect(config={"memory_limit": _MEMORY_LIMIT, "temp_directory": spill}) as connection,
    ):
        connection.execute("set enable_progress_bar = false")
        for statement in traffic.preparation():
            connection.execute(statement)
        yield Writer(inbox, connection)
