"""An invoice's totals, and the rows above its header."""

from datetime import date
from decimal import Decimal

import pytest

from formats.files import in_each_form, separated, workbook, zipped
from waybill.landing.formats.headings import pattern_for_charges

NAMES = ["invoice_id", "shipment_id", "charge_code", "amount", "carrier_id", "event_date"]
TABLE = [["Parcel", "Posted", "Net"], ["P1", "2026-03-03", "15.20"], ["P2", "2026-03-05", "16.20"]]
SOURCE = {
    "columns": {"shipment_id": "Parcel", "event_date": "Posted", "amount": "Net"},
    "constants": {"carrier_id": "A"},
}


def invoice(text):
    """Lines are parted by `/`. Each is its invoice, shipment, code and amount, and may have a carrier and a date."""
    lines = [line.strip().split(",") for line in text.split("/")]
    return [NAMES, *(line if len(line) > 4 else [*line, "A", "2026-03-14"] for line in lines)]


def booked(result):
    assert (result.summary.objection, result.summary.rows_quarantined) == (None, 0)
    assert result.summary.rows_filtered == result["reason"].count("filtered")
    return sum(row["amount"] for row in result.rows if not row["reason"])


def test_a_total_is_checked_and_not_booked_in_every_format(read):
    for form, content in in_each_form(read, invoice("I,P1,FRT,8 / I,P2,FRT,9 / I,,INVOICE TOTAL,17")).items():
        assert booked(read(content, "costs")) == 17, form


@pytest.mark.parametrize(
    ("lines", "total"),
    [
        ("I,,Total,17 / I,P1,FRT,8 / I,P2,FRT,9", 17),
        ("I,P1,FRT,8 / I,P2,FRT,9 / ,,invoice_total,17,,", 17),
        ("I,P1,FRT,8 / I,P2,FRT,9 / ,Total:,,17,,", 17),
        ("I,P1,FRT,8 / J,P2,FRT,9 / I,P3,FRT,1 / J,,TOTAL,9 / I,,TOTAL,9 / ,,GRAND TOTAL,18,,", 18),
        ("I,P1,FRT,8 / ,,TOTAL,8,, / J,P2,FRT,9 / ,,TOTAL,9,,", 17),
        (",P1,FRT,8 / I,,TOTAL,8 / ,P2,FRT,9 / J,,TOTAL,9", 17),
        ("I,P1,FRT,8 / I,,SUBTOTAL,8 / I,P2,FRT,9 / I,,Sub-total,9 / I,,VAT,3 / I,,TOTAL,20", 20),
        ("I,P1,FRT,8 / I,P1,FUEL,1 / I,P2,FRT,9 / I,,FRT TOTAL,17 / I,,FUEL TOTAL,1", 18),
        ("I,P1,FRT,8 / I,,TOTAL,8 / I,,VAT,2 / I,,GRAND TOTAL,10", 10),
        ("I,P1,FRT,8 / I,,TOTAL VAT,2 / I,,TOTAL DUE,10", 10),
        ("I,P1,FRT,8.004 / I,P2,FRT,-1 / I,,TOTAL,7.00", Decimal("7.004")),
        ("I,,TOTAL,17", 17),
        (",P1,FRT,8 / ,,FUEL,5,Total,2026-03-01 / ,,,13,Total,", 13),
        ("I,,SUBTOTAL,17 / I,,TOTAL,17", 17),
        ("I,,TOTAL,17 / J,P1,FRT,5 / J,,TOTAL,5 / ,,TOTAL,22,,", 22),
        (",,TOTAL,17,A,2026-03-01 / ,,TOTAL,17,A,2026-03-02", 34),
        ("I,P1,FRT,8 / I,,TOTAL,5,B,2026-03-01", 13),
        ("I,P1,TOTAL,8 / I,P2,TOTAL,8 / I,,TOTALGAZ,16", 32),
    ],
)
def test_totals_of_any_layout_leave_each_charge_booked_once(read, lines, total):
    assert booked(read(separated(invoice(lines)), "costs")) == total


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("I,P1,FRT,8 / I,P2,FRT,9 / I,,TOTAL,18", 'invoice "I" add up to 17.00, but "TOTAL" on line 4 is 18.00'),
        ("I,P1,FRT,8 / I,,TOTAL,8 / I,P2,FUEL,9", "add up to 17.00"),
        ("I,P1,FRT,8 / J,P2,FRT,9 / I,,TOTAL,9 / J,,TOTAL,8", "on line 4 is 9.00"),
        ("I,P1,FRT,8 / I,,SUBTOTAL,7 / I,,TOTAL,8", '"SUBTOTAL" on line 3 is 7.00'),
        ("I,P1,FRT,8 / I,P2,FRT,9 / ,,TOTAL,9,,", "the lines add up to 17.00"),
        ("I,P1,FRT,8 / I,P2,FRT,nine / I,,TOTAL,17", 'On line 3, amount "nine" is not an amount'),
    ],
)
def test_a_total_that_its_lines_do_not_add_up_to_refuses_the_file(read, lines, cause):
    assert cause in read.refusal(separated(invoice(lines)), feed="costs")


@pytest.mark.parametrize(
    ("lines", "outcome"),
    [
        ("P1,FRT,8,EUR / P2,FRT,9,EUR / ,TOTAL,17,", 17),
        ("P1,FRT,8,EUR / P2,FRT,9, / P3,FRT,1,EUR / ,TOTAL,9,EUR / ,TOTAL,9,", 18),
        ("P1,FRT,8,EUR / ,TOTAL,8,EUR / ,TOTAL,9.20,USD", 8),
        ("P1,FRT,8,EUR / ,TOTAL DUE,9.20,USD", 8),
        ("P1,FRT,8,EUR / P2,FRT,9,USD / ,TOTAL,18.20,USD", 17),
        ("P1,FRT,8,EUR / P2,FRT,9,EUR / ,TOTAL,18,", "add up to 17.00"),
        ("P1,FRT,8,EUR / ,TOTAL,9,EUR / ,TOTAL,9.20,USD", "add up to 8.00"),
        ("P1,FRT,8,EUR / P2,FRT,9,USD / ,TOTAL,8,EUR / ,TOTAL,17,USD", "add up to 9.00"),
        ("P1,FRT,8, / ,TOTAL,8,EUR", "its total is in EUR, but its lines name no currency"),
    ],
)
def test_each_currency_is_summed_apart_and_a_converted_total_is_not_booked(read, lines, outcome):
    rows = [["I", *line.strip().split(","), "A", "2026-03-14"] for line in lines.split("/")]
    result = read(separated([[*NAMES[:4], "currency", *NAMES[4:]], *rows]), "costs")
    assert outcome in result.summary.objection if isinstance(outcome, str) else booked(result) == outcome


def test_a_total_covers_lines_that_are_quarantined_or_left_out_and_those_of_other_files_in_its_zip(read):
    file = separated(invoice("I,P1,FRT,8 / I,P2,FRT,9,A,soon / I,,VAT,3 / I,,TOTAL,20"))
    result = read(file, "costs", where="charge_code <> 'VAT'")
    assert (result.summary.objection, result.summary.rows_quarantined, result.summary.rows_filtered) == (None, 1, 2)
    files = {"lines.csv": separated(invoice("I,P1,FRT,8")), "sums.csv": separated(invoice("I,,TOTAL,8 / J,,TOTAL,1"))}
    assert booked(read(zipped(files), "costs")) == 9


def test_a_landing_table_may_bring_an_invoice_in_pieces(read):
    result = read(separated(invoice("I,P1,FRT,8 / I,,TOTAL,17 / J,,TOTAL,5")), "costs", table="costs")
    assert result["reason"] == [None, "filtered", "the invoice's total came without its lines"]
    assert result.summary.objection is None


def test_the_heading_gives_columns_and_the_total(read):
    titles = [["Invoice F-101 of 2026-03-20", "", ""], ["Carrier", "BOLT"], ["Total:", "31.40"]]
    heading = {"invoice_id": r"Invoice (\S+)", "carrier_id": "Carrier,(.*)", "invoice_total": r"Total: (\S+)"}
    source = {"columns": SOURCE["columns"], "heading": heading}
    for content in (separated(titles + TABLE), workbook(A=titles + TABLE)):
        result = read(content, "costs", **source)
        assert (result["invoice_id"], result["carrier_id"]) == (["F-101"] * 2, ["BOLT"] * 2)
        assert (booked(result), result.summary.doubts) == (Decimal("31.4"), ())
    short = read(separated(titles + TABLE[:2]), "costs", **source)
    assert "add up to 15.20, but the total in its heading is 31.40" in short.summary.objection and all(short["reason"])
    assert "heading.invoice_id finds nothing" in read.refusal(separated(titles[1:] + TABLE), feed="costs", **source)
    second = separated([*titles, *TABLE, ["Invoice F-102"], *titles[1:], *TABLE])
    assert 'gives invoice_id as "F-102"' in read.refusal(second, feed="costs", **source)


@pytest.mark.parametrize(
    "titles",
    [
        [["Invoice 4711 of 20.03.2026, due 19.04.26 at 10.30 am"], ["Tel. +49.30.123456", "VAT 19.00 %", "12.50 kg"]],
        [["Total EUR 31,40"], ["Balance brought forward", "0.00"], ["Version 2.10"]],
        [["Freight", "29.83"], ["Fuel", "1.57"], ["Total", "$31.40"]],
    ],
    ids=["no amounts", "the total", "its parts"],
)
def test_a_heading_that_the_lines_explain_raises_no_doubt(read, titles):
    assert read(separated(titles + TABLE), "costs", **SOURCE).summary.doubts == ()


@pytest.mark.parametrize(
    ("content", "amount"),
    [
        (separated([["103", "Zone 1", "EUR", " 31,40"], ["103", "Diesel 5 %", "EUR", " 1,57"], *TABLE], ";"), "1.57"),
        (separated([["Pickup fee: $1,005 weekly"], ["Total 1,036.40"], *TABLE]), "1005"),
        (workbook(A=[["Invoice", 4711], ["Discount", -1.5], *TABLE]), "-1.5"),
    ],
    ids=["a surcharge", "with the total", "in a sheet"],
)
def test_a_charge_that_is_only_in_the_heading_is_a_doubt_and_can_be_booked(read, content, amount):
    [doubt] = read(content, "costs", **SOURCE).summary.doubts
    assert (doubt.kind, doubt.stake) == ("amounts_in_heading", abs(Decimal(amount)))
    assert read(content, "costs", ignore_heading=True, **SOURCE).summary.doubts == ()
    result = read(content, "costs", heading={"amount": pattern_for_charges(doubt.details["labels"])}, **SOURCE)
    assert (booked(result), result.summary.doubts, result.summary.rows_read) == (
        Decimal("31.4") + Decimal(amount),
        (),
        3,
    )
    assert list(result.values[0].values())[:4] == ["A", date(2026, 3, 5), Decimal(amount), None]
