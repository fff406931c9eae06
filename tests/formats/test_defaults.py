"""With no settings, a file is read rightly, is refused, or raises a doubt."""

import gzip
from datetime import datetime
from decimal import Decimal

import pytest

from formats.files import HEADER, NAMES, events, in_each_form, separated, workbook, zipped
from waybill.landing.formats.containers import text

EVENT = ["S1", "x", "2026-03-14 10:00:00", "A"]
COST_NAMES = ["carrier_id", "event_date", "amount"]


def with_column(name, *values, time=EVENT[2], revenue="10"):
    return [[*NAMES, name], *([*EVENT[:2], time, "A", revenue, value] for value in values)]


def test_the_words_for_no_amount_are_blanks_in_every_format(read):
    amounts = ["1.50", "N/A", "n/a", "NULL", "Null", " - "]
    rows = [[*NAMES, "hub_id", "duty"], *([*EVENT, amount, "N/A", amount] for amount in amounts)]
    for form, content in in_each_form(read, rows).items():
        result = read(content, declared={"duty": "money"})
        assert result["revenue"] == result["duty"] == [Decimal("1.5")] + [None] * 5, form
        assert (set(result["reason"]), set(result["hub_id"]), result.summary.warnings) == ({None}, {"N/A"}, ())
    assert read(events(amounts=["N/A"] * 400)).writes == 1
    assert read(events(amounts=["-", "$1,234.50"]))["revenue"] == [None, Decimal("1234.5")]


def test_a_file_with_no_usable_row_is_refused_for_its_commonest_cause(read):
    file = events(["2026-02-30", "1989-12-31", "1989-12-30"]).replace("1989", "2005")
    assert 'in 2 rows, is as on line 3: event_timestamp "2005-12-31" is before start_date' in read.refusal(file)
    assert 'in its file "b.csv": none' in read.refusal(zipped({"a.csv": events(["2026-03-01"]), "b.csv": file}))
    assert read(f"{HEADER}\n").summary.objection is None
    assert read(file, table="scans").summary.objection is None


def test_columns_that_look_like_money_are_named_only_where_none_is_read(read):
    names = [*NAMES, "shipping_charged", "Label Cost", "Cost Center", "Total Weight"]
    without, priced = (separated([names, [*EVENT, revenue, 10, 8, "A", 2]]) for revenue in ("", "1"))
    [warning] = read(without).summary.warnings
    assert 'though it has "shipping_charged", "Label Cost".' in warning
    assert read(priced).summary.warnings == read(without, ignore_columns=names[5:7]).summary.warnings == ()


def test_a_guessed_code_page_is_mentioned_only_where_it_reaches_a_value(read):
    assert read(separated(with_column("Note", "Müller")).encode("cp1252")).summary.warnings == ()


def test_the_one_plain_currency_column_is_read_in_every_format(read):
    rows = [[*COST_NAMES, "billing_currency_code", "Customs Currency"]]
    rows += [["A", "2026-03-14", "1500", code, "EUR"] for code in ("JPY", "USD")]
    for form, content in in_each_form(read, rows).items():
        result = read(content, "costs")
        assert (result["currency"], result.summary.doubts) == (["JPY", "USD"], ()), form


@pytest.mark.parametrize(
    ("name", "values"),
    [("_ab_cdc_deleted_at", ["", "2026-03-15T10:00:00Z"]), ("__deleted", ["false", "true"]), ("Op", ["U", "D"])],
)
def test_the_deletions_of_change_capture_are_read(read, name, values):
    result = read(separated(with_column(name, *values)))
    assert (result["is_void"], result.summary.doubts) == ([False, True], ())
    lines = ([carrier, "2026-03-14", "5", value] for carrier, value in zip("AB", values, strict=True))
    costs = read(separated([[*COST_NAMES, name], *lines]), "costs")
    assert costs["amount"] == [5, 0]


@pytest.mark.parametrize(
    "rows",
    [
        with_column("Ccy", "USD", "$", ""),
        with_column("Customs Currency", "EUR", revenue=""),
        with_column("Amount in currency", "12.50"),
        with_column("TZ", "UTC", "Europe/London"),
        with_column("TZ", "Asia/Tokyo", time="2026-03-14T10:00:00+09:00"),
        with_column("offset", "31337"),
        with_column("Scan Time", "10:00"),
        with_column("Scan Time", "00:00", "", time="2026-03-14"),
        with_column("Transit Time", "36:00", time="2026-03-14"),
        with_column("is_deleted", "false", "0", ""),
        with_column("deleted_at", "", "NULL"),
        with_column("cancelled_by", "Ana"),
        with_column("Op", "D", "X"),
    ],
    ids=lambda rows: rows[0][-1],
)
def test_a_column_whose_values_change_nothing_is_passed_over_in_silence(read, rows):
    result = read(separated(rows))
    assert (result.summary.doubts, result.summary.ignored, any(result["is_void"])) == ((), (rows[0][-1],), False)


@pytest.mark.parametrize(
    ("rows", "column", "value"),
    [
        (with_column("Rated Currency", "USD", "EUR"), "currency", "EUR"),
        (with_column("TZ", "UTC", "Asia/Tokyo"), "event_timestamp", datetime(2026, 3, 14, 1)),
        (with_column("Scan Time", "", "9:30 PM", time="2026-03-14"), "event_timestamp", datetime(2026, 3, 14, 21, 30)),
        (with_column("Time", "", "930", time="2026-03-14 00:00:00"), "event_timestamp", datetime(2026, 3, 14, 9, 30)),
        (with_column("time", "", EVENT[2], time="2026-03-14"), "event_timestamp", datetime(2026, 3, 14, 10)),
        (with_column("is_deleted", "no", "yes"), "is_void", True),
        (with_column('it\'s "deleted" at', "", "2026-03-15 10:00"), "is_void", True),
    ],
    ids=lambda value: value[0][-1] if isinstance(value, list) else "",
)
def test_a_column_that_could_change_the_result_is_a_doubt_with_settings_that_read_it(read, rows, column, value):
    file, name = separated(rows), rows[0][-1]
    [doubt] = read(file).summary.doubts
    assert (doubt.kind, doubt.subject, doubt.stake) == ("ignored_column", name, 10)
    assert doubt.examples == (f'line 3 has "{rows[2][-1]}"',)
    result = read(file, **doubt.details["settings"])
    assert (result[column][1], result["reason"][0], result.summary.doubts) == (value, None, ())
    assert read(file, ignore_columns=[name.upper()]).summary.doubts == ()


def test_a_mark_is_found_in_any_format_and_however_late_it_comes(read, monkeypatch):
    for form, content in in_each_form(read, with_column("Voided", "", "Y")).items():
        assert [doubt.stake for doubt in read(content).summary.doubts] == [10], form
    monkeypatch.setattr(text, "BLOCK_BYTES", 1024)
    [doubt] = read(separated(with_column("Voided", *"N" * 500, "Y"))).summary.doubts
    assert doubt.examples == ('line 502 has "Y"',)
    [doubt] = read("carrier_id,carrier_name,deleted\nA,Acme,true\n", "carriers").summary.doubts
    assert doubt.details["settings"] == {"columns": {"_fivetran_deleted": "deleted"}}


def test_a_date_cell_is_joined_to_its_time_cell(read):
    file = workbook(A=[[*NAMES, "Time"], [*EVENT[:2], datetime(2026, 3, 14), "A", 1, "10:30"]])
    [doubt] = read(file).summary.doubts
    assert read(file, **doubt.details["settings"])["event_timestamp"] == [datetime(2026, 3, 14, 10, 30)]


@pytest.mark.parametrize(
    ("cells", "looks_cut"),
    [
        (["125.50", "7.25", "1"], True),
        (["125.50", "7.25", "125.5"], True),
        (["125.50", "7.25", ""], True),
        (["delivered", "deliv"], True),
        (["2026-03-14 10:00", "2026-03-15 11:30", "2026-03-16"], True),
        (['"a, b"', '"c, d'], True),
        (["125.50", "7.25", "1.00"], False),
        (["125.50", "7", "1"], False),
        (["125.50", "", ""], False),
        (['"125.50"', '"1"'], False),
        (["S10", "S11", "S12", "S1"], False),
        (["1"], False),
    ],
    ids=str,
)
def test_a_file_without_its_last_line_end_says_whether_its_last_cell_looks_cut(read, cells, looks_cut):
    file = "\n".join([f"{HEADER},last", *(",".join([*EVENT, "1", cell]) for cell in cells)])
    summary = read(file).summary
    assert ([doubt.details["looks_cut"] for doubt in summary.doubts], summary.has_last_line_end) == ([looks_cut], False)


def test_a_cut_shows_in_any_encoding_or_packing_and_after_any_number_of_blocks(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1024)
    whole = events(amounts=["125.50"] * 400)
    cut = whole[:-5]
    for content in (cut, cut.encode("utf-16"), gzip.compress(cut.encode()), zipped({"a": whole, "b": cut})):
        [doubt] = read(content).summary.doubts
        assert 'line 401 ends with "12", with fewer decimals' in doubt.examples[0]
    for content in (whole, whole.replace("\n", "\r"), whole.encode("utf-16"), whole + "\x1a"):
        summary = read(content).summary
        assert (summary.doubts, summary.has_last_line_end) == ((), True)
    assert read(cut, last_line="whole").summary.doubts == ()
    assert read(workbook(A=[NAMES])).summary.has_last_line_end is None
