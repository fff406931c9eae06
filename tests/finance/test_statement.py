"""The statement of a March that has late events, an adjustment to February, a break and a waiver."""

import csv
import hashlib
import io
import re
import zipfile
from datetime import date
from decimal import Decimal

import dagster as dg
import pytest
from typer.testing import CliRunner

from support.books import bill, close, cost_file, journal, resolve, signoff
from support.homes import carrier, delivered
from support.statements import Page, sheets, statement
from waybill import finance
from waybill.cli import app
from waybill.core.errors import WaybillError
from waybill.orchestration.launching import open_instance
from waybill.warehouse.audit import log_action

pytestmark = pytest.mark.slow

NAMES = ["<b>x</b>", "=1+1", "<r><t>x</t></r>", "$a^$ {{ 7*7 }}", "_佐川 & Söhne"]


def signed_march(site):
    site.configure("[reconciliation]\nrestatement_ratio = 100\n")
    events = [
        delivered(f"S{n}", "2026-03-02 12:00", carrier=name, revenue=100, cost=60) for n, name in enumerate(NAMES)
    ]
    february = delivered("FEB", "2026-02-27 12:00", revenue=100, cost=60)
    site.night("2026-03-03", [*events, february], [carrier(name, name) for name in NAMES])
    signoff(site, "2026-03-05", "2026-02")
    close(site, "2026-03-05", "2026-02")
    site.deliver("costs/march.csv", cost_file("=1+1,2026-03-02,75,@I1,S1"))
    site.night(
        "2026-03-08",
        [
            delivered("LATE", "2026-03-02 13:00", carrier="<b>x</b>", revenue="10.0005", cost=6),
            delivered("S1", "2026-03-02 12:00", carrier="=1+1", revenue=97, cost=60),
            delivered("S2", "2026-03-02 12:00", carrier=NAMES[2], is_void=True),
            delivered("FEB2", "2026-02-27 13:00", revenue=7, cost=4),
        ],
    )
    with site.session("2026-03-09") as writer:
        log_action(writer, "accept", "amount_variance on 2026-03-02", by="<b>x</b>", reason="=1+1")
    resolve(site, "2026-04-02", month="2026-03")
    signoff(site, "2026-04-02", "2026-03", by="<b>x</b>")


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(signed_march, tmp_path)


@pytest.fixture(scope="module")
def march(prepared, tmp_path_factory):
    return statement(prepared(signed_march, tmp_path_factory.mktemp("march")))


def test_the_page_has_the_months_figures_and_its_evidence(march, site):
    tables = Page(march[0]).tables
    assert [[row[0], *row[3:]] for row in tables["Bridge"][1:]] == [
        ["First published", "500.0000", "300.00"],
        ["Late events", "10.0005", "6.00"],
        ["Corrections", "-3.0000", "0.00"],
        ["Voids", "-100.0000", "-60.00"],
        ["Adjustments", "7.0000", "4.00"],
        ["Total", "414.0005", "250.00"],
    ]
    assert site.value("select sum(revenue) from ledger where period = '2026-03'") == Decimal("414.0005")
    assert tables["By carrier"][-1] == ["Total", "", "5", "414.0005", "250.00", "+15.00", "149.0005", "+7.00", "+4.00"]
    assert tables["By day"][2] == ["2026-03-02", "5", "407.0005", "246.00", "161.0005"]
    assert tables["Adjustments"][1] == ["2026-02", "ACME", "late", "+7.00", "+4.00"]
    assert tables["Accruals"][-1] == ["Total", "60.00", "250.00", "75.00", "+15.00", "250.00"]
    [dispute] = tables["Largest disputes"][1:]
    assert dispute[:8] == ["=1+1", "S1", "2026-03-02", "Over-billed", "@I1", "60.00", "75.00", "+15.00"]
    assert dispute[8:] == ["Not claimed", "2026-08-29", "1, resolved"]
    assert tables["Journal"][1] == ["Revenue", "414.0005", "-0.0005", "414.00"]
    assert tables["Lateness"][1] == ["<b>x</b>", "1", "0", "0", "1", "0", "50.0%"]
    assert tables["Breaks"][1][3:] == ["15.00 in disputes", "+15.00", "finance", "25", "resolved", "payables: agreed"]
    assert tables["Waivers"][1] == ["2026-03-09 01:00", "amount_variance on 2026-03-02", "<b>x</b>", "=1+1"]
    assert tables["Approvals"][1][:3] == ["Signed off", "<b>x</b>", "2026-04-02 01:00"]
    assert {row[1]: row[-1] for row in tables["Inputs"][1:]} == {
        path.relative_to(site.home.inbox).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in site.home.inbox.rglob("*.csv")
    }
    assert site.value("select code_revision from versions where version = 2").encode() in march[0]


def test_the_workbook_has_the_same_figures_as_numbers(march):
    tables, book = Page(march[0]).tables, sheets(march[1])
    assert ["Revenue", 414.0005] in book["Summary"]
    assert book["Disputes"][:-1] == book["Largest disputes"]
    for title, rows in tables.items():
        for shown, cells in zip(rows, book[title], strict=True):
            for text, cell in zip(shown, cells, strict=True):
                if re.fullmatch(r"[-+]?[\d,.]+", text):
                    assert cell == float(text.replace(",", ""))
                elif isinstance(cell, date):
                    assert str(cell).startswith(text)
                elif not text.endswith("%"):
                    assert cell == text


def test_a_name_that_looks_like_markup_or_a_formula_stays_text(march, site):
    page, booked = Page(march[0]), set(NAMES) - {NAMES[2]}
    assert not page.tags & {"r", "t"}
    assert NAMES[0].encode() not in march[0]
    assert {line["carrier_id"] for line in journal(site, "2026-03", is_draft=True)} >= {"'=1+1", NAMES[4]}
    assert booked <= {row[1] for row in page.tables["By carrier"]}
    assert NAMES[0] in page.drawn
    assert {row[0] for row in sheets(march[1])["Lateness"][1:-1]} == set(NAMES)
    with zipfile.ZipFile(io.BytesIO(march[1])) as parts:
        assert not any(re.search(rb"<f[ >]", parts.read(name)) for name in parts.namelist())


def test_the_page_has_its_charts_and_needs_no_script_or_network(march):
    page = Page(march[0])
    assert march[0].count(b"<figure>") == 4
    assert "script" not in page.tags
    assert all(link.startswith("#") for link in page.links)
    assert not re.search(rb"://|url\((?!#)|@import", march[0])


def test_a_closed_month_returns_its_stored_bytes_or_says_that_they_changed(site):
    stored = statement(site, "2026-02")
    bill(site, "2026-04-03", "ACME,2026-02-27,900")
    site.configure("[reconciliation]\ntolerance = 5\n")
    assert statement(site, "2026-02") == stored
    with site.session("2026-04-04") as writer:
        _, page, book = finance.stored_statements(writer)
    assert [page.sha256, book.sha256] == [hashlib.sha256(content).hexdigest() for content in stored]
    assert Page(stored[0]).tables["By carrier"][-1][3] == "100.00"

    (site.home.published / book.name).write_bytes(b"other")
    with pytest.raises(WaybillError, match="has been changed since"):
        statement(site, "2026-02")
    (site.home.published / page.name).unlink()
    with pytest.raises(WaybillError, match="is missing"):
        statement(site, "2026-02")


def test_an_open_month_gives_a_draft_and_an_unknown_one_an_error(site):
    assert b"these figures can still change" in statement(site, "2026-04")[0]
    with pytest.raises(WaybillError, match="The months are 2026-02 to 2026-04"):
        statement(site, "2025-04")


def test_month_end_from_the_command_line_shows_in_dagster(site, tmp_path):
    def waybill(*words, expect=0):
        result = CliRunner().invoke(app, [*map(str, words), "--home", str(site.root)], catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result.output

    assert "Break 1: =1+1 on 2026-03-02, 25.00 in disputes" in bill(site, "2026-04-03", "=1+1,2026-03-02,85,@I1,S1")[-1]
    now = ("--now", "2026-04-05")
    assert "Released 0.00" in waybill("resolve", "1", "--by", "a", "--reason", "agreed", "--release", *now)
    assert "Held changes: none." in waybill("signoff", "2026-03", "--by", "a", *now)
    bill(site, "2026-04-05 00:00", "ACME,2026-02-27,60,I2,FEB", "ACME,2026-02-27,9,I2,FEB2")
    closed = waybill("close", "2026-03", "--by", "b", *now)
    assert "Invoices: +69.00\n  1 open break, which will stop the sign-off of 2026-04" in closed
    assert "Closed 2026-03 at version 2. Revenue 414.0005" in closed
    with open_instance(site.home) as instance:
        [record] = instance.fetch_materializations(dg.AssetKey("statement"), limit=1).records
    shown = [record.asset_materialization.metadata[key].value for key in ("period", "status", "revenue")]
    assert shown == ["2026-03", "closed", 414.0005]

    waybill("statement", "2026-03", "--out", tmp_path / "out")
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted((tmp_path / "out").iterdir())]
    assert sorted(hashes) == sorted(re.findall(r"sha256 (\w+)", closed))
    waybill("journal", "2026-03", "--out", tmp_path / "new" / "journal.csv")
    assert (tmp_path / "new" / "journal.csv").read_text().startswith("journal_id,date,account,debit,credit,carrier_id,")

    site.configure('[accounts]\nrevenue = "4000"\n')
    assert "Add --remap" in waybill("journal", "2026-03", "--out", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "out" / "journal-2026-03.csv").read_bytes()
    waybill("journal", "2026-03", "--out", tmp_path / "again.csv", "--remap")
    assert '"4000"' in (tmp_path / "again.csv").read_text()
    assert "account codes" in waybill("journal", "2026-03", "--out", tmp_path / "xero.csv", "--format", "xero")
    lines = list(csv.DictReader((tmp_path / "xero.csv").read_text().splitlines()))
    assert sum(Decimal(line["*Amount"]) for line in lines if line["*AccountCode"] == "4000") == -414
    assert sum(Decimal(line["*Amount"]) for line in lines) == 0
