"""JSON documents, zips, and a home's own readers."""

import gzip
import json
import tomllib
from datetime import datetime
from decimal import Decimal

import pytest

from formats.files import HEADER, NAMES, events, interchange, workbook, zipped
from waybill.landing.formats import limits
from waybill.landing.formats.containers import text
from waybill.trials.synthetic.documents import JSON_SOURCE, write_json

SCAN = {"event_type": "x", "event_timestamp": "2026-03-01T10:00:00Z", "at": {"zip": "007"}}
DOCUMENT = {
    "data": {
        "parcels": [
            {"scans": [SCAN, SCAN | {"at": None, "revenue": 1.234}], "id": 940011189922319742849012, "tags": [[1], {}]},
            {"id": "none", "scans": []},
            {"id": "B", "scans": SCAN},
        ]
    },
    "carrier_id": "ACME",
}
SOURCE = {
    "records": "data.parcels[].scans[]",
    "columns": {"shipment_id": "data.parcels.id", "hub_id": "data.parcels.scans.at.zip"},
}


@pytest.mark.parametrize("indent", [None, 2])
def test_a_record_has_the_fields_around_it_even_those_that_follow(read, monkeypatch, indent):
    monkeypatch.setattr(text, "BLOCK_BYTES", 5)
    result = read(json.dumps(DOCUMENT, indent=indent), decimal=",", **SOURCE)
    assert [
        [row[name] for name in ("line", "shipment_id", "carrier_id", "hub_id", "revenue")] for row in result.rows
    ] == [
        [1, "940011189922319742849012", "ACME", "007", None],
        [2, "940011189922319742849012", "ACME", None, Decimal("1.234")],
        [3, "B", "ACME", "007", None],
    ]


def test_documents_may_stand_in_a_list_or_one_to_a_line_and_may_have_no_records(read):
    once = read(json.dumps(DOCUMENT), **SOURCE).values
    assert read(json.dumps([DOCUMENT] * 2), **SOURCE).values == once * 2
    assert read(f"{json.dumps(DOCUMENT)}\n" * 2, **SOURCE).values == once * 2
    assert read('{"data": {"parcels": []}}', where="a = 'b'", **SOURCE).rows == read("[]").rows == []


def test_a_path_names_a_nested_field_in_json_lines_too(read):
    line = json.dumps(SCAN | {"shipment_id": "A", "carrier_id": "B"})
    assert read(f"{line}\n{line}", columns={"hub_id": "at.zip"})["hub_id"] == ["007"] * 2


def test_a_bad_record_costs_only_itself_and_says_where_it_is(read):
    good = json.dumps(SCAN | {"shipment_id": "A", "carrier_id": "B"})
    bad = ["7", good.replace('"A"', "[1]"), good.replace('"A"', "{}"), good.replace("{", '{"carrier_id": 1, ', 1)]
    assert read(f"[{','.join([good, *bad])}]")["reason"] == [
        None,
        "the record is not a JSON object (record 2)",
        "shipment_id is a list or an object (record 3)",
        "shipment_id is a list or an object (record 4)",
        "carrier_id is given twice (record 5)",
    ]


def test_a_document_is_refused_by_cause(read, monkeypatch):
    content = json.dumps(DOCUMENT)
    assert 'Set records = "data.parcels[].scans[]"' in read.refusal(content)
    assert 'nothing at "data.boxes"' in read.refusal(content, records="data.boxes[]")
    assert 'nothing at "data"' in read.refusal('{"error": "sign in"}', **SOURCE)
    assert "cut short" in read.refusal(content[:-1], **SOURCE)
    assert "deeper than the limit" in read.refusal("[" * 100_000)
    assert "deeper than the limit" in read.refusal('[{"a": ' + "[" * 100_000)
    assert "more columns than the limit" in read.refusal(json.dumps([{f"k{n}": 1} for n in range(3000)]))
    monkeypatch.setattr(limits, "JSON_VALUE_BYTES", 1000)
    assert "longer than the limit" in read.refusal('[{"a": "' + "x" * 500_000)
    monkeypatch.setattr(limits, "PACKING_GRACE_BYTES", 1000)
    monkeypatch.setattr(limits, "PACKING_RATIO", 10)
    many = {"id": "x" * 900, "scans": [SCAN, *[{}] * 100]}
    assert "10 times its size" in read.refusal(json.dumps(DOCUMENT | {"data": {"parcels": [many]}}), **SOURCE)


def test_a_list_at_a_second_depth_is_named_and_then_read(read):
    parcels = [{"id": "A", "items": [{"no": 1, "scans": [SCAN, SCAN]}]}, {"id": "B", "scans": [SCAN]}]
    content, paths = json.dumps(DOCUMENT | {"data": {"parcels": parcels}}), [SOURCE["records"]]
    paths.append("data.parcels[].items[].scans[]")
    for first, second in (paths, paths[::-1]):
        assert f'records = ["{first}", "{second}"]' in read.refusal(content, **SOURCE | {"records": first})
    assert f"records = {json.dumps(paths)}" in read.refusal(content)
    result = read(content, **SOURCE | {"records": paths})
    assert (result["shipment_id"], result["hub_id"], result.summary.objection) == (["A", "A", "B"], ["007"] * 3, None)
    assert read(content, ignore_columns=paths[1:], **SOURCE).summary.objection is None
    parcels[0]["scans"] = [SCAN]  # A shipment's own scans, which its pieces repeat.
    assert read(json.dumps(DOCUMENT | {"data": {"parcels": parcels}}), **SOURCE).summary.objection is None


@pytest.mark.parametrize(
    "reply",
    [
        {"data": {"parcels": [{"id": "A", "warnings": [{"code": "TW1", "message": "nothing yet"}]}]}},
        {"data": {"warnings": []}},
        {"data": None},
        {"status": 404, "title": "No result found"},
    ],
)
def test_a_service_that_finds_nothing_gives_no_rows(read, reply):
    result = read(json.dumps(reply), **SOURCE)
    assert (result.rows, result.summary.objection) == ([], None)


def test_a_time_that_is_taken_from_the_shipment_in_place_of_the_scan_is_pointed_out(read):
    scans = [{"event_type": "x", "date": "2026-04-02"}]
    content = json.dumps({"shipment_id": "A", "carrier_id": "B", "event_timestamp": "2026-03-30", "scans": scans})
    assert 'though each has "scans.date"' in read(content, records="scans[]").summary.warnings[0]


def test_the_benchmarks_file_is_sound(read, tmp_path):
    write_json(tmp_path / "a", 10)
    assert read((tmp_path / "a").read_bytes(), **tomllib.loads(JSON_SOURCE))["reason"] == [None] * 10


def test_a_zips_files_are_read_in_name_order_each_in_its_own_form(read):
    files = {
        "b.csv.gz": gzip.compress(events(["03/14/2026", "soon"]).encode()),
        "../a.csv": events(["13.03.2026"], delimiter=";"),
        "c.csv": HEADER,
        "d.edi": interchange(["214", "B10*1**A", "AT7*D1*NS***20260315*0000"]),
        "e.xlsx": workbook(Scans=[NAMES, ["1", "x", datetime(2026, 3, 16), "A", 1]]),
    }
    result = read(zipped(files))
    assert [time and time.day for time in result["event_timestamp"]] == [13, 14, None, 15, 16]
    assert result["line"] == [2, 4, 5, 10, 12]
    assert result["reason"][2] == 'event_timestamp "soon" is not a readable time ("b.csv.gz", line 3)'
    assert (result.summary.rows_read, result.summary.rows_quarantined) == (5, 1)
    two = zipped({name: events([f"2026-03-{name}"]) for name in ("01", "02")})
    assert [time.day for time in read(two, newest_first=True)["event_timestamp"]] == [2, 1]


def test_a_zip_is_refused_whole_and_by_cause(read, monkeypatch):
    good = events(["2026-03-01"])
    assert 'in its file "b.pdf": it is a PDF' in read.refusal(zipped({"a.csv": good, "b.pdf": "%PDF-1.7"}))
    assert "zip within a zip" in read.refusal(zipped({"a": zipped({"a": good})}))
    assert "no file in it" in read.refusal(zipped({}))
    assert "zip is damaged" in read.refusal(zipped({"a": good})[:-9])
    locked = bytearray(zipped({"a": good}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    assert "password" in read.refusal(bytes(locked))
    monkeypatch.setattr(limits, "ZIP_FILES", 2)
    assert "more files than the limit" in read.refusal(zipped(dict.fromkeys("abc", good)))
    monkeypatch.setattr(limits, "LINES", 3)
    assert "more lines than the limit" in read.refusal(zipped(dict.fromkeys("ab", good)))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    assert "unpacks to more" in read.refusal(zipped({"a": good * 100}))
    assert "unpacks to more" in read.refusal(zipped(dict.fromkeys("ab", gzip.compress((good + "\n" * 700).encode()))))


READERS = """import itertools, sys

def words(path):
    for word in path.read_text().split():
        yield {"shipment_id": word, "event_type": "x", "carrier_id": None, "event_timestamp": "2026-03-01"} | (
            {"revenue": 1 / int(word)} if word.isdigit() else {}
        )

def lists(path):
    return [["a"]]

def leaves(path):
    sys.exit(3)

def endless(path):
    return itertools.repeat({"a": "b"})
"""


def test_a_reader_takes_any_format_and_an_error_in_it_refuses_the_file(read, monkeypatch):
    assert "project/gone.py, which is missing" in read.refusal("a", reader="gone:words")
    read.project.mkdir(parents=True, exist_ok=True)
    (read.project / "readers.py").write_text(READERS)
    result = read(zipped({"a": "%PDF- 8"}), reader="readers:words")
    assert (result["shipment_id"], result["revenue"]) == (["%PDF-", "8"], [None, Decimal("0.125")])
    assert "found no rows" in read(" ", reader="readers:words").summary.warnings[0]
    failed = "readers:words failed after 1 rows, in project/readers.py on line 6: ZeroDivisionError"
    assert failed in read.refusal("1 0", reader="readers:words")
    assert "must yield a dict" in read.refusal("a", reader="readers:lists")
    assert "SystemExit" in read.refusal("a", reader="readers:leaves")
    assert "no attribute 'other'" in read.refusal("a", reader="readers:other")
    monkeypatch.setattr(limits, "PACKING_GRACE_BYTES", 1000)
    assert "unpacks to more" in read.refusal("a", reader="readers:endless")
    (read.project / "readers.py").write_text("def (")
    assert "SyntaxError" in read.refusal("a", reader="readers:words")
