"""Past a limit, the refusal is quick and takes little memory."""

import gzip
import json
import subprocess
import sys
import zipfile

import pytest

from formats.files import HEADER, NAMES, events, workbook
from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits

CAPPED_READER = """
import json, resource, sys, tempfile
from pathlib import Path

resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_DATA, (1024**3, 1024**3))

import duckdb
from waybill.core.errors import FileRefusedError
from waybill.landing.formats import ReadOptions, read_rows

options = ReadOptions(
    feed="events", source_name="acme", source={}, business_timezone="UTC", currency="USD",
    start_date="2020-01-01", landed_at="2026-03-01T00:00:00",
)
con = duckdb.connect(config={"threads": 2})
for path in Path(sys.argv[1]).iterdir():
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as scratch:
        try:
            read_rows(con, path, options, None, Path(scratch))
        except FileRefusedError as refusal:
            print(json.dumps([path.name, str(refusal)]))
"""
CAUSES = {
    "huge": "larger than the limit of 16 GiB",
    "gzip bomb": "limit of 250 times its size",
    "gzip in gzip in gzip": "three times or more",
    "endless line": "line longer than the limit of 4 MiB",
    "wide": "more columns than the limit of 2,000",
    "many keys": "more columns than the limit of 2,000",
    "deep": "line 2 is nested deeper than the limit of 64",
    "zip bomb": "limit of 250 times its size",
    "far cell": "stray cells far from the table",
    "farthest cell": "stray cells far from the table",
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oversized")
    zeros = gzip.compress(b"0" * limits.MIB)
    contents = {
        "gzip bomb": zeros * 20_000,
        "gzip in gzip in gzip": gzip.compress(gzip.compress(zeros)),
        "wide": (HEADER + ",x" * 1_000_000).encode(),
        "many keys": "".join(f'{{"k{number}": 1}}\n' for number in range(100_000)).encode(),
        "deep": b'{"a": "' + b"[" * 100 + b'"}\n{"a": ' + b"[" * 1_000_000,
        "far cell": workbook(Scans=[[*NAMES, lambda sheet, *_: sheet.write(1_000_000, 90, "x")]]),
        "farthest cell": workbook(Scans=[[*NAMES, lambda sheet, *_: sheet.write(1_048_575, 16_383, "x")]]),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    for name, size in (("huge", limits.FILE_BYTES + 1), ("endless line", 2 * limits.GIB)):
        with (folder / name).open("wb") as file:
            file.write(HEADER.encode() + b"\n" + b"x" * limits.MIB)
            file.truncate(size)  # The rest is a hole, and takes no room.
    with zipfile.ZipFile(folder / "zip bomb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 70 * limits.MIB)
    command = [sys.executable, "-c", CAPPED_READER, folder, tmp_path_factory.mktemp("scratch")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    for path in folder.iterdir():
        path.unlink()
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("name", CAUSES)
def test_an_oversized_file_is_refused_within_a_gibibyte_of_memory(refusals, name):
    assert CAUSES[name] in refusals[name]


@pytest.mark.parametrize("name", ["", "Column{}"])
def test_a_table_as_wide_as_a_sheet_is_read_unless_its_far_columns_hold_something(read, name):
    surplus = limits.SHEET_COLUMNS - len(NAMES)
    header, row = events(["2026-03-01"]).splitlines()
    header += "".join(f",{name.format(number + 100)}" for number in range(surplus))
    wide = row + "," * surplus
    result = read(f"Scans{',' * surplus}\n{header}\n" + f"{wide}\n" * 3 + f"{wide},\n")
    assert result.values[:3] == read(events(["2026-03-01"])).values * 3
    assert result["reason"][3] == "wrong field count: the row has 16385 and the header has 16384"
    with pytest.raises(FileRefusedError, match="more columns than the limit of 2,000"):
        read(f"{header}\n{wide}\n{wide}x\n")


def test_a_file_at_the_limits_is_read(read):
    surplus = limits.COLUMNS - len(NAMES)
    header, row = events(["2026-03-01"]).splitlines()
    row += "," * surplus
    content = (
        "Title\n" * limits.TITLE_ROWS + header + ",x" * surplus + "\n" + f"{row.ljust(limits.LINE_BYTES, 'x')}\n" * 2
    )
    assert read(content)["reason"] == [None, None]
    nested = "[" * (limits.JSON_DEPTH - 1) + "]" * (limits.JSON_DEPTH - 1)
    assert read.cells(f'{{"a": {nested}}}').rows == [[nested]]


@pytest.mark.parametrize(
    ("limit", "make", "cause"),
    [
        ("UNPACKED_BYTES", lambda read: gzip.compress(events(["2026-03-01"]).encode()), "unpacks to more"),
        ("UNPACKED_BYTES", lambda read: read.parquet("from range(100)"), "unpacks to more"),
        ("PARQUET_ROWS", lambda read: read.parquet("from range(100)"), "more rows than the limit"),
        ("WORKBOOK_BYTES", lambda read: workbook(Scans=[NAMES]), "unpacks to more"),
        ("SHEET_CELLS", lambda read: workbook(Scans=[NAMES] * 3), "a sheet is larger than the limit"),
    ],
)
def test_each_larger_limit_is_enforced(read, monkeypatch, limit, make, cause):
    monkeypatch.setattr(limits, limit, 10)
    assert cause in read.refusal(make(read))


@pytest.mark.parametrize("limit", ["REPORT_BYTES", "REPORT_CELLS"])
def test_a_report_has_limits_of_its_own(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(FileRefusedError, match="than the limit"):
        read.cells("a,b\n" + "1,2\n" * 6)
