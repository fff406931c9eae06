"""X12 214, 210 and 110, with no settings."""

import re
from datetime import date, datetime
from decimal import Decimal

import pytest

from formats.files import interchange
from waybill.landing.formats import limits
from waybill.landing.formats.containers import text
from waybill.trials.synthetic.documents import write_x12

STATUS = [
    *("214", "B10*PRO1  *ORDER1*ACME", "LX*1", "AT7*AF*NS***20260314*1000*UT", "MS1*KÖLN**DE"),
    *("LX*2", "AT7***AB*NA*20260316*1000*UT", "MS1*ELSEWHERE", "AT7*AG*NS***20260316*1000*UT"),
    "AT7*D1*NS***20260315*23300050*PT",
]
INVOICE = [
    *("210", "B3**I1**PP**20260321*2550****ACME", "C3*USD", "LX*1", "L1*1***1000****SAC", "L1*1"),
    *("LX*2", "L1*2***2050****400", "N9*CN*1Z9**20260314", "L1*2***-500****DSC", "L3*****2550"),
]
FILE = interchange(STATUS)
FORMS = {
    "a line each": FILE.replace("~", "~\r\n"),
    "line feeds alone": FILE.replace("~", "\n"),
    "padded lines": FILE.replace("~", "  \n"),
    "carriage returns alone": FILE.replace("~", "\r"),
    "other separators": FILE.replace("*", "^").replace("~", "|"),
    "control characters": FILE.replace("*", "\x1d").replace("~", "\x15"),
    "wrapped": "\n".join(re.findall(".{1,20}", FILE)),
    "wrapped before the first ending": FILE.replace("~", "\n~", 1),
    "a mark first, no last ending": "\ufeff\n" + FILE[:-1] + "\n",
    "padded at the end": FILE + " " * 50 + "\x1a",
    "utf-16": FILE.encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_statuses_are_events_and_appointments_and_estimates_are_not(read, monkeypatch, form):
    monkeypatch.setattr(text, "BLOCK_BYTES", 7)
    result = read(FORMS[form], event_types={"D1": "delivered"}, columns={"hub_id": "city", "revenue": "Price"})
    assert [(row["line"], *list(row.values())[1:6]) for row in result.rows] == [
        (6, "PRO1", "af", datetime(2026, 3, 14, 10), "ACME", "KÖLN"),
        (12, "PRO1", "delivered", datetime(2026, 3, 16, 6, 30, 0, 500_000), "ACME", None),
    ]
    assert (result["reason"], result.summary.warnings) == ([None, None], ())


def test_each_zone_code_has_x12s_own_meaning(read):
    hours = {"": 3, "LT": 3, "GM": 12, "ET": 16, "ES": 17, "ED": 16, "CS": 18, "AT": 20, "AS": 21, "TT": 15, "HT": 22}
    hours |= {"01": 11, "12": 0, "13": 0, "24": 13, "NS": 15}
    scans = [f"AT7*X4*NS***20260701*1200*{code}" for code in (*hours, "ZZ")]
    result = read(interchange(["214", "B10*1**A", *scans, "AT7*X4*NS***46095*1200"]), timezone="Asia/Tokyo")
    assert [time.hour for time in result["event_timestamp"][:-2]] == list(hours.values())
    assert re.fullmatch(r".*ZZ.* neither a zone's name nor an offset \(segment 21\)", result["reason"][-2])
    assert "not a readable time" in result["reason"][-1]


def test_interchanges_follow_each_other_with_their_own_separators(read):
    old = interchange(["214", "B10**ORDER2*BOLT", "Q5*D1*260314*0900*UT"]).replace("*", "|").replace("~", "\n")
    result = read(FILE + "\r\n" + old)
    assert (result["shipment_id"], result["line"]) == (["PRO1", "PRO1", "ORDER2"], [6, 12, 20])
    assert result["event_timestamp"][2] == datetime(2026, 3, 14, 9)


def test_each_charge_is_a_line_with_its_parcel_and_date(read):
    truck = ["210", "B3**I2*BOL7*PP**20260322*123.456****BOLT", "G62*86*20260310", "LX*1"]
    truck += ["N9*PO*7**20260201", "L1*1***123.456****400"]
    result = read(interchange(INVOICE, truck), "costs", decimal=",")
    assert set(result["reason"]) == {None}
    assert [list(row.values())[:7] for row in result.values] == [
        ["ACME", date(2026, 3, 21), Decimal("10"), None, "I1", "SAC", "USD"],
        ["ACME", date(2026, 3, 14), Decimal("20.5"), "1Z9", "I1", "400", "USD"],
        ["ACME", date(2026, 3, 14), Decimal("-5"), "1Z9", "I1", "DSC", "USD"],
        ["BOLT", date(2026, 3, 10), Decimal("123.456"), "BOL7", "I2", "400", None],
    ]


def test_only_a_count_that_is_too_high_and_sets_of_the_other_feed_are_worth_a_word(read):
    assert read(interchange(STATUS, ["997", "AK1*QM*1"]).replace("SE*11", "SE*9")).summary.warnings == ()
    result = read(interchange(STATUS, INVOICE).replace("GE*2", "GE*3"))
    assert result["reason"] == [None, None]
    for cause, warning in zip(["go in inbox/costs/", 'counts "3"'], result.summary.warnings, strict=True):
        assert cause in warning


def test_a_test_interchange_is_asked_about_and_then_loaded_or_left_out(read):
    file = interchange(INVOICE, usage="T") + interchange(INVOICE).replace("*I1*", "*I2*")
    [doubt] = read(file, "costs").summary.doubts
    assert doubt.kind == "test_file" and "ISA15" in doubt.examples[0]
    for answer, reason in ((True, None), (False, "filtered")):
        result = read(file, "costs", load_test_files=answer)
        assert (result["reason"], result.summary.doubts) == ([reason] * 3 + [None] * 3, ())


@pytest.mark.parametrize(
    ("content", "feed", "cause"),
    [
        (interchange(INVOICE).replace("*1000*", "*1001*"), "costs", "add up to 25.51, but its total is 25.50"),
        (interchange(INVOICE).replace("*1000*", "*10,00*"), "costs", '"10,00" at segment 7 is not an amount'),
        (interchange(INVOICE), "events", "go in inbox/costs/"),
        (FILE, "costs", "go in inbox/events/"),
        (FILE, "carriers", "no list of carriers"),
        (FILE.partition("IEA")[0], "events", "has no IEA"),
        (FILE.partition("GE*")[0] + FILE, "events", "has no IEA"),
        (FILE.replace("SE*11*1~", ""), "events", "starts at segment 3 has no SE"),
        (FILE.replace("ST*214*1~", ""), "events", "outside any transaction set"),
        (FILE + "and so on", "events", "starts no interchange"),
        (FILE[:40], "events", "sixteen elements"),
        (FILE.replace("PRO1", "9" * 2 * limits.SEGMENT_BYTES), "events", "longer than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_trusted_is_refused_by_cause(read, content, feed, cause):
    assert cause in read.refusal(content, feed=feed)


def test_cartons_in_loops_are_parcels_wherever_their_numbers_stand(read):
    day = "AT7*{}*NS***202603{}*1000*UT".format
    segments = ["214", "B10*MANIFEST*ORDER*A", "LX*1", day("AF", 10)]
    segments += ["LX*2", "CD3*G*5", "L11*P1*2I", day("D1", 11), "CD3*G*5", day("D1", 12), "MAN*CP*P2"]
    segments += ["LX*3", day("X4", 13), "L11*P3*2I", "LX*4", day("X1", 14), "CD3", "L11*P4*2I", "CD3", "L11*P5*2I"]
    result = read(interchange(segments, ["214", "B10**ORDER*A", "L11*PRO*CN", "LX*1", day("D1", 15)]))
    assert dict(zip(result["shipment_id"], (time.day for time in result["event_timestamp"]), strict=True)) == {
        **{"MANIFEST": 10, "P1": 11, "P2": 12, "P3": 13, "P4": 14, "P5": 14, "PRO": 15}
    }
    assert len(set(result["line"])) == 7


def test_an_invoice_names_its_shipment_by_the_carriers_number_as_its_statuses_do(read):
    invoice = ["210", "B3**I1*BOL7*PP**20260306*50000****A", "N9*CN*PRO1", "LX*1", "L1*1***50000****400"]
    assert read(interchange(invoice), "costs")["shipment_id"] == read(FILE)["shipment_id"][:1] == ["PRO1"]


def test_an_air_freight_invoice_has_a_waybill_and_a_pickup_day_in_each_loop(read):
    air = ["110", "B3**A13**PP**20260323*2600****FDE", "N9*IT*1", "LX*1", "N9*AW*77", "P1*SD*20260320*011"]
    air += ["L1****1800****080****050********USD", "L1****-300****DSC", "LX*2", "N9*AW*88"]
    air += ["L1****1100****080************CAD"]
    result = read(interchange(air), "costs")
    assert [(row["shipment_id"], row["event_date"].day, row["amount"], row["currency"]) for row in result.rows] == [
        ("77", 20, 18, "USD"),
        ("77", 20, -3, "USD"),
        ("88", 23, 11, "CAD"),
    ]


def test_the_benchmarks_file_is_sound(read, tmp_path):
    write_x12(tmp_path / "a", 10)
    result = read((tmp_path / "a").read_bytes())
    assert (result["reason"], result.summary.warnings) == ([None] * 10, ())
