import csv
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest

from waybill.core.errors import WaybillError
from waybill.finance.journal_layouts import Erp, Journal, Line, files


def entry(amount, memo="Freight cost, ACME"):
    return [Line("6100", Decimal(amount), memo), Line("2100", -Decimal(amount), memo)]


JOURNAL = Journal("WAYBILL-FY23-P12", date(2024, 2, 3), entry("1234.5000"))


def rows(content):
    return list(csv.DictReader(content.decode().splitlines()))


@pytest.mark.parametrize(
    ("erp", "lines"),
    [
        (
            Erp.NETSUITE,
            [
                "Entry No.,Date,Account,Debit,Credit,Line Memo",
                'WAYBILL-FY23-P12,02/03/2024,6100,1234.50,,"Freight cost, ACME"',
                'WAYBILL-FY23-P12,02/03/2024,2100,,1234.50,"Freight cost, ACME"',
            ],
        ),
        (
            Erp.QUICKBOOKS,
            [
                "Journal No.,Journal Date,Account Name,Debits,Credits,Description",
                'WAYBILL-FY23-P12,02/03/2024,6100,1234.50,,"Freight cost, ACME"',
                'WAYBILL-FY23-P12,02/03/2024,2100,,1234.50,"Freight cost, ACME"',
            ],
        ),
        (
            Erp.XERO,
            [
                "*Narration,*Date,Description,*AccountCode,*TaxRate,*Amount",
                'WAYBILL-FY23-P12,03 Feb 2024,"Freight cost, ACME",6100,Tax Exempt,1234.50',
                'WAYBILL-FY23-P12,03 Feb 2024,"Freight cost, ACME",2100,Tax Exempt,-1234.50',
            ],
        ),
    ],
)
def test_each_layout(erp, lines):
    assert [content.decode().splitlines() for content in files(JOURNAL, erp)] == [lines]


def test_a_long_journal_becomes_journals_that_each_balance_and_lose_no_line():
    three_lines = [Line("6100", Decimal(3), ""), Line("2100", Decimal(-1), ""), Line("2100", Decimal(-2), "")]
    lines = [*entry(1), *three_lines * 200]

    parts = [rows(content) for content in files(replace(JOURNAL, lines=lines), Erp.XERO)]

    assert [len(part) for part in parts] == [299, 300, 3]
    assert [sum(Decimal(row["*Amount"]) for row in part) for part in parts] == [0, 0, 0]
    assert [{row["*Narration"] for row in part} for part in parts] == [{f"WAYBILL-FY23-P12-{n}"} for n in (1, 2, 3)]


def test_numbers_dates_and_text_suit_the_reader():
    journal = replace(JOURNAL, number="DRAFT-WAYBILL-FY23-P12", lines=entry(1, "=cmd()"), is_day_first=True)
    first = rows(files(journal, Erp.QUICKBOOKS)[0])[0]
    assert (first["Journal No."], first["Journal Date"]) == ("DRAFT..YBILL-FY23-P12", "03/02/2024")
    assert first["Description"] == "'=cmd()"


@pytest.mark.parametrize("amount", ["10000000000", "1.005"])
def test_an_amount_that_would_be_cut_is_refused(amount):
    with pytest.raises(WaybillError, match=f"amount {amount} "):
        files(replace(JOURNAL, lines=entry(amount)), Erp.NETSUITE)
