"""Reports: any table, as text."""

import gzip
import json

import pytest

from formats.files import public_data, separated, workbook, zipped
from waybill.core.errors import FileRefusedError
from waybill.landing.formats import Table

COLUMNS = ["lane", "rate", "note"]
ROWS = [["007", "1.50", "Köln, Süd"], ["B", "2", ""], ["B", "2", ""]]
CLEAN = separated([COLUMNS, *ROWS])
FORMS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"rates.csv": CLEAN}),
    "windows": separated([COLUMNS, *ROWS], ";", "\r\n").encode("cp1252"),
    "unicode text": separated([COLUMNS, *ROWS], "\t").encode("utf-16"),
    "sep line": "sep=|\n" + separated([COLUMNS, *ROWS], "|"),
    "titles": "Rates\nPrinted,2026-03-01\n\n" + CLEAN,
    "padded title": "Rates,,\n" + CLEAN,
    "empty rows and repeated header": separated([COLUMNS, ROWS[0], [], ["", "", ""], COLUMNS, *ROWS[1:]]),
    "separator ends each line": CLEAN.replace("\n", ",\n"),
    "space after separator": 'lane, rate, note\n007, 1.50, "Köln, Süd"\nB, 2, \nB, 2, \n',
    "json lines": '{"lane": "007", "rate": 1.50, "note": "Köln, Süd"}\n{"lane": "B", "rate": 2, "note": null}\n'
    + json.dumps({"rate": 2, "lane": "B"}),
    "xlsx": workbook(Rates=[["Rates"], [], *([None, *row] for row in (COLUMNS, *ROWS))], Empty=[]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_table(read, form):
    table = read.cells(FORMS[form])
    assert (table, bool(table.warnings)) == (Table(COLUMNS, ROWS), form == "windows")


def test_parquet_gives_text(read):
    assert read.cells(read.parquet('select 1.50 as "it\'s", null as b')) == Table(["it's", "b"], [["1.50", ""]])


def test_short_and_long_rows_are_kept(read):
    assert read.cells("a,b\n1\n1,2\n1,2,3\n4,5\n") == Table(
        ["a", "b"], [["1"], ["1", "2"], ["1", "2", "3"], ["4", "5"]]
    )


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("name\nname\nx\n", ["name"]),
        ("name\nSmith, J\nJones, K\n", ["name"]),
        ("a,b\nw,x,y\nx,y,z\n", ["a", "b"]),
        (",a\n0,x\n1,y\n", ["", "a"]),
        ("a;b,c\n1;2,5\n3;4,5\n", ["a", "b,c"]),
    ],
)
def test_an_odd_header_is_not_taken_for_a_title(read, content, columns):
    table = read.cells(content)
    assert (table.columns, len(table.rows)) == (columns, 2)


def test_an_empty_report_has_no_rows(read):
    assert (read.cells(""), read.cells("a,b\r\n")) == (Table([], []), Table(["a", "b"], []))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n<!doctype html>\n<title>Sign in</title>", "web page"),
        ('{"a": 1}\n{"a": ', "line 2 is not a whole JSON object"),
        (workbook(A=[["a"]], B=[["b"]]), "both filled"),
    ],
    ids=["page", "cut json", "two sheets"],
)
def test_what_is_not_one_table_is_refused_by_cause(read, content, cause):
    with pytest.raises(FileRefusedError, match=cause):
        read.cells(content)


def test_nine_real_versions_have_seven_contents(read):
    tables = [read.cells(path.read_bytes()) for path in sorted(public_data("report_versions").iterdir())]
    assert len({repr((table.columns, sorted(table.rows))) for table in tables}) == 7
    assert sum(len(row) != 3 for row in tables[0].rows) == 3
