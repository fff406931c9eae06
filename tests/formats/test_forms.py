"""A file as people really save it gives the clean file's rows, or a refusal that names the cause."""

import codecs
import csv
import gzip
import json
from datetime import datetime
from decimal import Decimal

import pytest

from formats.files import HEADER, NAMES, events, public_data, separated, workbook, zipped
from waybill.core.columns import FEEDS
from waybill.core.settings import load_settings

ROWS = [
    ["007", "Delivered", "2026-03-01 10:15:00", "Müller, Söhne", "12.49"],
    ["S2", "picked_up", "2026-03-14 23:50:00", "", "-1234.5"],
]
CLEAN = separated([NAMES, *ROWS])
JSON_LINES = "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in ROWS)
TYPED = [[*row[:2], datetime.fromisoformat(row[2]), row[3], float(row[4])] for row in ROWS]
ABSENT = {"hub_id": None, "carrier_cost": None, "currency": None, "updated_at": None, "is_void": False, "reason": None}
EXPECTED = [
    dict(zip(NAMES, row, strict=True)) | ABSENT
    for row in (
        ["007", "delivered", datetime(2026, 3, 1, 10, 15), "Müller, Söhne", Decimal("12.49")],
        ["S2", "picked_up", datetime(2026, 3, 14, 23, 50), None, Decimal("-1234.5")],
    )
]
FORMS = {
    "clean": CLEAN,
    "a sign first": "€\n" + CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"a/": "", "a/b.txt": CLEAN, "__MACOSX/a/._b.txt": b"\0\5", "a/.DS_Store": b"\0"}),
    "joined gzip": gzip.compress(CLEAN[:70].encode()) + gzip.compress(CLEAN[70:].encode()),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    "tabs and CR": separated([NAMES, *ROWS], "\t", "\r"),
    "semicolons and CRLF": separated([NAMES, *ROWS], ";", "\r\n"),
    "pipes, all quoted": separated([NAMES, *ROWS], "|", quoting=csv.QUOTE_ALL),
    "single quotes": separated([NAMES, *ROWS], quotechar="'", quoting=csv.QUOTE_ALL),
    "sep line": "sep=^\n" + separated([NAMES, *ROWS], "^"),
    "titles": "Daily scans\nPrinted,2026-03-15\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n  \n\n"),
    "repeated header": separated([["Daily scans"], NAMES, ROWS[0], ["Daily scans"], NAMES, ROWS[1]]),
    "header spellings": CLEAN.replace(HEADER, " Shipment ID,EVENT-TYPE,EventTimestamp,carrier id,Revenue (USD)"),
    "other order, extra column": separated([["x", *row[::-1]] for row in (NAMES, *ROWS)]),
    "separator ends rows": separated([NAMES, *([*row, ""] for row in ROWS)]),
    "separator ends header": separated([[*NAMES, ""], *ROWS]),
    "padding": CLEAN.replace("007,", " 007\xa0, "),
    "excel text formula": CLEAN.replace("007", '="007"'),
    "no last line end": CLEAN.rstrip() + "\x1a",
    "json lines": JSON_LINES,
    "json lines, utf-16, gzip": gzip.compress(JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16")),
    "json array": json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS]),
    "json objects, indented": "".join(json.dumps(dict(zip(NAMES, row, strict=True)), indent=2) for row in ROWS),
    "xlsx of text": workbook(Scans=[NAMES, *ROWS]),
    "xlsx of values": workbook(Notes=[["Read me"]], Scans=[[], ["Title"], *([None, *row] for row in (NAMES, *TYPED))]),
}


REFUSED = {
    "empty": (b"", "it is empty"),
    "blank": (" \r\n\r\n", "it is empty"),
    "no header": (separated(ROWS), "lacks the required columns shipment_id"),
    "lacks a column": (CLEAN.replace("carrier_id", "who"), "Set columns or constants under [sources.acme]"),
    "a column twice": (CLEAN.replace("revenue", "Carrier ID"), "could be carrier_id"),
    "another currency's column": (CLEAN.replace("revenue", "Revenue (EUR)"), "may or may not be revenue"),
    "two tables": (CLEAN + separated([NAMES[::-1], ROWS[0][::-1]]), "line 4 starts another table"),
    "web page": ("<!DOCTYPE html><html>Sign in", "web page"),
    "pdf": (b"%PDF-1.7", "a PDF document"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "old Excel workbook"),
    "opendocument": (zipped({"META-INF/manifest.xml": ""}), "an OpenDocument file"),
    "edifact": ("UNB+UNOA:1+A+B'", "has no UNZ"),
    "false workbook": (zipped({"xl/workbook.xml": CLEAN}), "workbook is damaged"),
    "binary": (bytes(range(256)) * 8, "binary data"),
    "cut gzip": (FORMS["gzip"][:-12], "gzip data is damaged"),
    "cut xlsx": (FORMS["xlsx of text"][:-100], "workbook is damaged"),
    "xlsx with a gap": (FORMS["xlsx of text"][:50] + FORMS["xlsx of text"][60:], "workbook is damaged"),
    "cut parquet": (b"PAR1\x15\x04\x15\x00" * 4, "Parquet data is damaged"),
    "cut json": ('{"shipment_id": "1', "cut short"),
    "two sheets": (workbook(Mon=[NAMES, *ROWS], Tue=[NAMES, *ROWS]), 'sheets "Mon" and "Tue"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_files_rows(read, form):
    assert read(FORMS[form]).values == EXPECTED


@pytest.mark.parametrize("form", REFUSED)
def test_an_unusable_file_is_refused_by_cause(read, form):
    content, cause = REFUSED[form]
    assert cause in read.refusal(content)


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "Почта"), ("cp1250", "Przesyłka"), ("mac-roman", "Müller")])
def test_a_code_page_is_never_guessed_in_silence_and_unicode_outranks_the_stated_one(read, encoding, name):
    content = events(["2026-03-01"]).replace("ACME", name)
    assert "Set encoding" in read(content.encode(encoding)).summary.warnings[0]
    for saved_as in (encoding, "utf-8", "utf-16"):
        result = read(content.encode(saved_as), encoding=encoding)
        assert (result["carrier_id"], result.summary.warnings) == ([name], ())
        assert result.summary.encoding == codecs.lookup(saved_as).name


def test_the_first_accent_tells_the_encoding_however_late_and_a_stray_byte_costs_its_row(read):
    content = events(["2026-03-01"] * 4000) + "Z,x,2026-03-01,Müller,1\n"
    assert read(content.encode("cp1252"))["carrier_id"][-1] == "Müller"
    result = read(CLEAN.encode() + b"Z,x,2026-03-01,\xff,1\n")
    assert result.values[:2] == EXPECTED and "a byte that is not text" in result["reason"][2]


def test_a_setting_mends_the_refusal(read):
    assert read(REFUSED["two sheets"][0], sheet="Tue").values == EXPECTED
    assert read(REFUSED["a column twice"][0], columns={"carrier_id": "carrier_id"})["carrier_id"][0] == "Müller, Söhne"
    for delimiter in "~\x1f":
        assert read(separated([NAMES, *ROWS], delimiter), delimiter=delimiter).values == EXPECTED
    assert 'no sheet named "Wed"' in read.refusal(REFUSED["two sheets"][0], sheet="Wed")


@pytest.mark.parametrize("feed", FEEDS)
def test_a_header_alone_gives_no_rows_of_the_declared_types(read, feed):
    result = read(",".join(column.name for column in FEEDS[feed].columns if column.required), feed)
    types = [(name, sql_type.lower()) for name, sql_type, *_ in read.con.execute("describe sunk").fetchall()]
    declared = [(column.name, column.sql_type.replace(" ", "")) for column in FEEDS[feed].columns]
    assert (result.rows, types) == ([], [("line", "bigint"), *declared, ("reason", "varchar")])


def test_parquet_values_keep_their_meaning_whatever_the_sources_conventions(read):
    file = read.parquet(
        """select 7.0::double as "Shipment ID", 'x'::blob as event_type, 1 as file_row_number, [1] as unused,
        timestamptz '2026-03-01 10:00:00+00' as event_timestamp, timestamp '2026-03-01 10:00:00' as updated_at,
        'nan'::double as carrier_id, 1.234 as revenue, 0.1::float as carrier_cost, true as is_void"""
    )
    [row] = read(file, decimal=",", timezone="Europe/Berlin", timestamp_format="%d/%m/%Y").rows
    assert list(row.values()) == [
        *(1, "7", "x", datetime(2026, 3, 1, 10), None, None, Decimal("1.234"), Decimal("0.1"), None),
        *(datetime(2026, 3, 1, 9), True, None),
    ]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
@pytest.mark.parametrize(
    ("time", "amount"),
    [
        ("'2026-03-29 02:30:00'", "-0.0001"),
        ("'2026-10-25 02:30:00.000001'", "9999999999999.9999"),
        ("'2005-12-31 22:59:59'", "null"),
        ("'2027-01-03 00:00:00'", "0"),
        ("null", "1"),
        ("'0001-01-01'", "1"),
        ("'infinity'", "1"),
        ("'2026-03-01'", "10000000000000"),
    ],
)
def test_parquets_times_and_amounts_are_what_their_text_would_be(read, zone, kind, time, amount):
    rows = f"""
        select 'S' as shipment_id, 'x' as event_type, 'A' as carrier_id, moment::{kind}{{0}} as event_timestamp,
            moment::{kind}{{0}} as updated_at, amount::decimal(18, 4){{0}} as revenue
        from range(30), (select if(range < 29, '2026-03-01 10:00', {time}) moment, if(range < 29, 1, {amount}) amount)
        order by range
    """
    stored, spelled = (read(read.parquet(rows.format(cast)), business_timezone=zone) for cast in ("", "::varchar"))
    assert stored.rows == spelled.rows
    assert stored.summary.used_business_timezone == spelled.summary.used_business_timezone == (kind == "timestamp")


def test_parquet_that_cannot_be_read_exactly_is_not_guessed_at(read):
    rest = "'x' as event_type, date '2026-03-01' as event_timestamp, 'A' as carrier_id"
    assert "too long to be exact" in read(read.parquet(f"select 1e17::double as shipment_id, {rest}"))["reason"][0]
    assert "lists or records" in read.refusal(read.parquet(f"select ['a'] as shipment_id, {rest}"))
    whole = read.parquet(f"select md5(i::varchar) as shipment_id, {rest} from range(5000) t(i)")
    assert "damaged" in read.refusal(whole[:4] + b"\x15" + b"\xff" * 200 + whole[205:])
    assert "damaged" in read.refusal(whole.replace(b"carrier_id", b"carrier\xff\xffd"))


def test_json_numbers_are_exact_and_a_late_key_counts(read):
    start = '{"event_type": "x", "event_timestamp": 1772359200000, "carrier_id": null, "shipment_id": '
    lines = [f"{start}{number}}}" for number in range(3000)]
    lines.append(f'{start}940011189922319742849012, "revenue": 12345678901234.5678, "carrier_cost": 1.234}}')
    last = read("\n".join(lines), decimal=",").rows[-1]
    assert (last["line"], last["shipment_id"]) == (3001, "940011189922319742849012")
    assert (last["revenue"], last["carrier_cost"]) == (Decimal("12345678901234.5678"), Decimal("1.234"))
    assert last["event_timestamp"] == datetime(2026, 3, 1, 10)


def test_a_bad_json_line_costs_only_itself(read):
    good = JSON_LINES.splitlines()[0]
    bad = [good[:30], "[1]", "null", good.replace('"007"', "[7]"), good.replace("{", '{"revenue": 1, '), "\x01\x00"]
    result = read("\n".join([good, *bad, good]))
    broken = "the line is not a whole JSON object"
    assert result["line"] == list(range(1, 9))
    assert result["reason"] == [
        *(None, broken, broken, broken, "shipment_id is a list or an object", "revenue is given twice", broken, None)
    ]


def test_a_comment_above_json_lines_is_quarantined(read):
    assert read("// Daily scans\n" + JSON_LINES).values[1:] == EXPECTED


def test_a_workbooks_errors_and_rounded_ids_are_quarantined_by_row_number(read):
    def formula(value):
        return lambda sheet, row, column: sheet.write_formula(row, column, "=A1/B1", None, value)

    rows = [[*TYPED[0][:4], amount] for amount in (formula("#DIV/0!"), formula(""), formula(1.234), 0.1 + 0.2)]
    file = workbook(
        Scans=[[], [], NAMES, *rows, [9.4001118992231974e21, *TYPED[0][1:]]], Old=[NAMES, *ROWS], hidden=["Old"]
    )
    result = read(file)
    assert result["line"] == [4, 5, 6, 7, 8]
    assert result["revenue"][2:4] == [Decimal("1.234"), Decimal("0.3")]
    assert result["reason"] == [
        'revenue "#DIV/0!" is not an amount',
        'revenue "#UNCALCULATED" is an uncalculated formula; open the workbook in Excel and save it',
        None,
        None,
        "shipment_id is stored as a number too long to be exact",
    ]


@pytest.mark.parametrize("form", ["csv", "json", "parquet", "xlsx"])
def test_names_and_settings_with_quotes_globs_and_braces_stay_text(read, form):
    odd = ['it\'s "id"); drop table sunk; --', "*", "{{ 1 + 1 }} {0}", "../$.a[0]/~1", "%s\\"]
    content = {
        "csv": lambda: separated([odd, ROWS[0]]),
        "json": lambda: json.dumps(dict(zip(odd, ROWS[0], strict=True))),
        "xlsx": lambda: workbook(Scans=[odd, ROWS[0]]),
        "parquet": lambda: read.parquet(
            "select "
            + ", ".join(f"'{v}' as \"{n.replace(chr(34), chr(34) * 2)}\"" for n, v in zip(odd, ROWS[0], strict=True))
        ),
    }[form]()
    text = odd[0] + odd[2]
    settings = {"constants": {"hub_id": text}, "id_prefix": text, "event_types": {"DELIVERED": text}}
    result = read(content, columns=dict(zip(NAMES, odd, strict=True)), null_values=[text], **settings)
    assert result.values == [EXPECTED[0] | {"shipment_id": text + "007", "event_type": text, "hub_id": text}]


def test_the_scms_delivery_history_gives_its_known_figures(read):
    folder = public_data("scms")
    source = load_settings(folder / "waybill.toml").source("scms")
    result = read((folder / "delivery_history.csv").read_bytes(), **source.model_dump())
    assert (result.summary.rows_read, result.summary.rows_quarantined) == (10_324, 4_126)
    assert sum(row["carrier_cost"] for row in result.rows if not row["reason"]) == Decimal("68817849.41")
