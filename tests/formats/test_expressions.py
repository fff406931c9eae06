"""`header`, `expressions` and `where`, and the checks on a source's settings."""

from datetime import datetime
from decimal import Decimal

import pytest
from pydantic import ValidationError

from formats.files import HEADER, separated, workbook
from waybill.core.settings import SourceSettings

COSTS = "carrier_id;event_date;Line Type;Cents\n"
CENTS = {"feed": "costs", "expressions": {"amount": "cents::int / 100"}}


def test_a_date_and_a_time_of_day_are_joined_and_a_time_left_out_is_asked_about(read):
    file = "shipment_id,event_type,ScanDate,ScanTime,carrier_id\n1,x,2026-03-31,233000,A\n2,x,2026-03-14,100625,A\n"
    source = {"columns": {"event_timestamp": "ScanDate"}, "timezone": "America/Vancouver"}
    assert [doubt.subject for doubt in read(file, **source).summary.doubts] == ["ScanTime"]
    result = read(file, expressions={"event_timestamp": "ScanDate || ' ' || ScanTime -- local"}, **source)
    assert result["event_timestamp"] == [datetime(2026, 4, 1, 6, 30), datetime(2026, 3, 14, 17, 6, 25)]
    assert result.summary.doubts == ()


def test_where_filters_a_row_and_a_failure_or_a_broken_row_is_quarantined(read):
    rows = ["A;2026-03-01;S;123456", "A;Total;T;all", "A;2026-03-01;;1", "A;2026-03-01;S;1x", "A;;2026-03-01;S;5"]
    result = read(COSTS + "\n".join(rows), where="\"Line Type\" = 'S'", decimal=",", **CENTS)
    assert result["amount"][0] == Decimal("1234.56")
    assert result["reason"][:4] == [None, "filtered", "filtered", 'expressions.amount failed on "1x"']
    assert "wrong field count" in result["reason"][4]
    assert (result.summary.rows_read, result.summary.rows_quarantined, result.summary.rows_filtered) == (5, 2, 2)
    assert read(COSTS + rows[1], where="Cents::int > 0", **CENTS)["reason"] == ['where failed on "all"']
    assert "every row was filtered" in read(COSTS + rows[0], where="false", **CENTS).summary.warnings[0]


def test_a_filtered_row_is_no_evidence_and_the_first_column_can_filter_a_short_row(read):
    file = "kind,carrier_id,event_date,amount\nD,A,14/03/2026,1\nD,A,03/04/2026,1\nH,A,03/14/2026,1\nT,2\n"
    assert read(file, "costs", where="kind = 'D'")["reason"] == [None, None, "filtered", "filtered"]


def test_an_expression_may_use_lambdas_json_and_paths_in_any_format(read):
    amount = "list_sum([x::decimal(9, 2) for x in string_split(fees.all, '+')])"
    source = {"feed": "costs", "expressions": {"amount": amount}, "constants": {"carrier_id": "A"}}
    files = [
        '{"event_date": "2026-03-01", "fees": {"all": "1+2.5"}}',
        '[{"event_date": "2026-03-01", "fees": {"all": "1+2.5"}}]',
        workbook(A=[["event_date", "fees.all"], ["2026-03-01", "1+2.5"]]),
        read.parquet("select date '2026-03-01' as event_date, '1+2.5' as \"fees.all\""),
    ]
    assert [read(file, **source)["amount"] for file in files] == [[Decimal("3.5")]] * 4
    assert 'lacks the column "fees.all", which expressions.amount' in read.refusal("event_date\n", **source)


def test_a_failure_that_duckdb_cannot_pin_on_a_row_refuses_the_file(read):
    expression = {"updated_at": "timezone(carrier_id, event_timestamp::timestamp)"}
    assert "Unknown TimeZone" in read.refusal(f"{HEADER}\n1,x,2026-03-01,A,1", expressions=expression)


@pytest.mark.parametrize("make", [separated, lambda rows: workbook(A=rows)], ids=["csv", "xlsx"])
def test_a_file_without_a_header_is_refused_until_the_source_says_so(read, make):
    rows = [["", "a;b", "2026-03-14", "1Z1", "14.20"], ["", "c;d", "2026-03-14", "1Z2", "17.20"]]
    columns = {"event_date": "column3", "shipment_id": "column4", "amount": "Column 5"}
    source = {"feed": "costs", "columns": columns, "constants": {"carrier_id": "UPS"}}
    assert "Set header = false" in read.refusal(make(rows), feed="costs")
    assert "Set header = false" in read.refusal(make(rows), **source)
    result = read(make(rows), header=False, **source)
    assert (result["line"], result["amount"]) == ([1, 2], [Decimal("14.2"), Decimal("17.2")])


def test_a_repeated_name_is_told_apart_by_its_number(read):
    file = "carrier_id,event_date,Charge,Charge\nA,2026-03-01,1,2"
    assert '"column3"' in read.refusal(file, feed="costs", columns={"amount": "Charge"})
    assert read(file, "costs", columns={"amount": "column4"})["amount"] == [2]


def test_a_tables_cursor_stands_for_a_blank_updated_at_if_it_is_a_time(read):
    rows = [f"1,x,2026-03-01,A,1,{end}" for end in (",2026-03-02T10:00:00", "2026-03-05,2026-03-02", ",1772359200")]
    result = read("\n".join([f"{HEADER},updated_at,Loaded", *rows]), cursor="loaded")
    assert result["updated_at"] == [datetime(2026, 3, 2, 10), datetime(2026, 3, 5), None]


@pytest.mark.parametrize(
    "text",
    [
        "(select content from read_text('waybill.toml'))",
        "a from read_csv('b.csv')",
        "a) or (b",
        "a; select 1",
        "a, b",
        "Line Type",
        "a union select 1",
        "columns(*)",
        "sum(a::int)",
        "row_number() over ()",
        "unnest([a])",
        "random()",
        "current_date",
        "now()",
        "current_setting('home_directory')",
        "json_serialize_plan('from b.csv')",
        "a::inet",
        "$1",
        "a * 2",
        "",
    ],
)
def test_an_expression_is_one_expression_over_its_own_row(text):
    with pytest.raises(ValidationError):
        SourceSettings(expressions={"amount": text})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"where": "kind"}, "true or false"),
        ({"records": "a[0].b"}, "write a path"),
        ({"reader": "../x:y"}, "readers:NAME"),
        ({"reader": "readers:a", "records": "a[]"}, "leave out records"),
        ({"url": "host/out"}, "write a URL"),
        ({"url": "sftp://host/*", "table": "a"}, "not both"),
        ({"database": "${URL}"}, "needs table"),
        ({"constants": {"amount": 1}, "expressions": {"amount": "1"}}, "keep one"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        SourceSettings(**settings)
