import itertools
from dataclasses import dataclass
from datetime import date, datetime
from unittest import mock

import duckdb
import pytest

from waybill.core.errors import FileRefusedError
from waybill.core.settings import SourceSettings
from waybill.landing.formats import ReadOptions, ReadSummary, grid, read_cells, read_rows, writing
from waybill.landing.formats.values.small import write_small

AWKWARD_FOLDER = 'it\'s "a" [b]*? {c,d} k=v'
"""Every test reads from a folder of this name, so a path that is taken for SQL or for a pattern fails them all."""


@dataclass
class Result:
    summary: ReadSummary
    rows: list[dict]
    writes: int

    def __getitem__(self, column):
        return [row[column] for row in self.rows]

    @property
    def values(self):
        return [{name: value for name, value in row.items() if name != "line"} for row in self.rows]


class Sink:
    relation = "sunk"

    def __init__(self, con):
        self.con = con
        self.writes = 0

    def write(self, select):
        self.writes += 1
        self.con.execute(f"create or replace table sunk as {select}")


class Reader:
    def __init__(self, con, folder):
        self.con = con
        self._folder = folder
        self.project = folder / "project"
        self._numbers = itertools.count()

    def place(self, content):
        folder = self._folder / str(next(self._numbers))
        (folder / "scratch").mkdir(parents=True)
        (folder / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / "file", folder / "scratch"

    def __call__(self, content, feed="events", business_timezone="UTC", currency="USD", declared=None, **source):
        options = ReadOptions(
            feed=feed,
            source_name=source.pop("name", "acme"),
            flags=source.pop("flags", ()),
            source=SourceSettings(**source),
            business_timezone=business_timezone,
            currency=currency,
            start_date=date(2006, 1, 1),
            landed_at=datetime(2027, 1, 1),
            declared=declared or {},
        )
        self.was_small = False
        with mock.patch.object(writing, "write_small", self._noting_small):
            result = self._read(content, options)
        if self.was_small:
            # Every small file of every test also proves that Python and DuckDB type rows alike.
            with mock.patch.object(grid, "FEW_ROWS", 0):
                small, result = result, self._read(content, options)
            assert (small.rows, small.summary.warnings) == (result.rows, result.summary.warnings)
            assert (small.summary.doubts, small.summary.objection) == (result.summary.doubts, result.summary.objection)
            assert small.summary.used_business_timezone <= result.summary.used_business_timezone
        return result

    def _noting_small(self, *arguments):
        found = write_small(*arguments)
        self.was_small |= found is not None
        return found

    def _read(self, content, options):
        sink = Sink(self.con)
        path, scratch = self.place(content)
        summary = read_rows(self.con, path, options, sink, scratch, self.project)
        names = [column[0] for column in self.con.execute("from sunk order by line").description]
        return Result(summary, [dict(zip(names, row, strict=True)) for row in self.con.fetchall()], sink.writes)

    def refusal(self, content, **options):
        with pytest.raises(FileRefusedError) as refused:
            if objection := self(content, **options).summary.objection:
                raise FileRefusedError(objection)
        return str(refused.value)

    def cells(self, content):
        return read_cells(*self.place(content))

    def parquet(self, select, options="format parquet"):
        path = self._folder.parent / "made.parquet"
        self.con.execute(f"copy ({select}) to '{path}' ({options})")
        return path.read_bytes()


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    with duckdb.connect() as con:
        con.execute("set timezone = 'UTC'")
        yield Reader(con, tmp_path_factory.mktemp("reading") / AWKWARD_FOLDER)
