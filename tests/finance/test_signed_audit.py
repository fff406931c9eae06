"""What a statement says of the invoices: as it was signed, and with each part of the next month's variance named."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

from support.books import bill, close, cost_file, resolve, signoff
from support.homes import delivered, moment
from support.statements import Page, sheets, statement
from waybill.cli import app
from waybill.core.errors import WaybillError
from waybill.finance import calendar
from waybill.finance.statement import figures, page
from waybill.landing.withdrawals import set_withdrawn
from waybill.warehouse.reader import read_published

pytestmark = pytest.mark.slow

# Each parcel's carrier, its day in March, and its cost.
PARCELS = {
    "A1": ("ACME", 5, 30),
    "A2": ("ACME", 20, 30),
    "A3": ("ACME", 20, 40),
    "B1": ("BOLT", 28, 100),
    "D1": ("DOVE", 28, 200),
    "W1": ("WREN", 28, 200),
}
INVOICES = (
    "ACME,2026-03-24,30,I-1,A2,FRT",
    "ACME,2026-03-28,30,I-2,A2,FRT",
    "ACME,2026-03-24,47.50,I-1,A3,FRT",
    "ACME,2026-03-24,9,I-1,A3,VAT",
    "ACME,2026-04-02,19,I-3,GHOST3,FRT",
    "BOLT,2026-03-29,160,B-1,B1,FRT",
    "BOLT,2026-03-31,40,B-1,GHOST2,FRT",
)


def march(site):
    site.configure('[reconciliation]\nbilling_lag_days = 20\nfee_codes = ["WEEKLY"]\n')
    site.deliver("costs/march.csv", cost_file(*INVOICES))
    site.deliver("costs/wrong.csv", cost_file("WREN,2026-03-29,196,W-1,W1,FRT"))
    site.deliver("costs/refused/empty.csv", "no,such,columns\n1,2,3\n")
    events = [
        delivered(name, f"2026-03-{day:02} 10:00", carrier=carrier, revenue=2 * cost, cost=cost)
        for name, (carrier, day, cost) in PARCELS.items()
    ]
    site.night("2026-04-02", events)


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(march, tmp_path)


def test_a_close_stores_what_was_signed_and_the_next_month_names_each_change(site, tmp_path):
    with pytest.raises(WaybillError, match=r"(?s)open breaks.*the job `resolve`.*empty.csv.*`nightly_load` or `withd"):
        signoff(site, "2026-04-02", "2026-03")
    resolve(site, "2026-04-02", month="2026-03")
    findings = signoff(site, "2026-04-02 09:00", "2026-03", despite="It is no invoice").findings
    assert [(each.subject, each.detail) for each in findings if each.topic == "Billed, no events yet"] == [
        ("ACME", "19.00 for 1 parcel: GHOST3 (19.00 on I-3)"),
        ("BOLT", "40.00 for 1 parcel: GHOST2 (40.00 on B-1)"),
    ]
    signed = Page(statement(site)[0]).tables
    assert [row[1] for row in signed["Largest disputes"][1:]] == ["B1", "A2", "A3"]
    assert [row[1] for row in signed["Billed, no events yet"][1:-1]] == ["GHOST2", "GHOST3"]
    assert signed["Variance"][1:] == [
        ["ACME", "Billed twice", "+30.00"],
        ["ACME", "Over-billed", "+7.50"],
        ["BOLT", "Over-billed", "+60.00"],
        ["BOLT", "No events yet", "+40.00"],
        ["WREN", "Rate differences", "-4.00"],
        ["Total", "", "+133.50"],
    ]
    assert signed["Scorecards"][1] == ["BOLT", "200.00", "80.0%", "60.00", "0.00", ""]
    assert signed["Taxes"][1] == ["ACME", "I-1", "9.00"]
    assert signed["Age of the accrual"][-1] == ["Total", "230.00", "0.00", "0.00", "0.00", "230.00"]
    assert signed["By carrier"][-1][3:7] == ["1,200.00", "600.00", "+133.50", "466.50"]

    claim = ["claims", "--carrier", "ACME", "--out", tmp_path / "claim.xlsx", "--by", "ana", "--now", "2026-04-03"]
    assert CliRunner().invoke(app, [*map(str, claim), "--home", str(site.root)]).exit_code == 0
    bill(site, "2026-04-03", "BOLT,2026-04-02,-60,B-CN,B1,FRT", "DOVE,2026-04-02,290,D-1,D1,FRT")
    close(site, "2026-04-03", "2026-03")
    closed = statement(site)[0]
    assert Page(closed).tables | {"Approvals": []} == signed | {"Approvals": []}
    assert b"invoices for these parcels have changed by +230.00" in closed

    with site.session("2026-04-04") as writer:
        set_withdrawn(writer, "costs/wrong.csv", True, by="ana", reason="Another customer's invoice")
    bill(site, "2026-04-05", "ACME,2026-04-04,-30,CN-1,A2,FRT", "ACME,2026-04-04,12,I-4,,WEEKLY")
    resolve(site, "2026-04-05", carrier="ACME", release=True)
    content, workbook = statement(site, "2026-04")
    april, book = Page(content).tables, sheets(workbook)
    assert sorted(april["Variance"][1:]) == [
        ["ACME", "Billed twice", "-30.00"],
        ["ACME", "Fees", "+12.00"],
        ["ACME", "No events yet", "+19.00"],
        ["ACME", "Released accruals", "-30.00"],
        ["BOLT", "Over-billed", "-60.00"],
        ["DOVE", "Over-billed", "+90.00"],
        ["Total", "", "+5.00"],
        ["WREN", "Rate differences", "+4.00"],
    ]
    withdrawn, released = (row[1:] for row in april["Decisions"][1:])
    assert (withdrawn[1].split()[0], *withdrawn[3:]) == ("costs/wrong.csv", "ana", "Another customer's invoice")
    assert (released[0], *released[2:]) == ("Accrual released", "-30.00", "payables", "agreed")
    assert ["costs/wrong.csv", "withdrawn"] in [row[1:4:2] for row in april["Inputs"]]
    assert book["Credits"][1:-1] == [["ACME", "A2", "CN-1", 30], ["BOLT", "B1", "B-CN", 60]]
    assert {row[1]: row[-1] for row in book["Invoices"][1:-1]} == {
        **{"CN-1": -30, "I-3": 19, "I-4": 12, "B-CN": -60, "D-1": 290, "W-1": -196}
    }
    summary = dict(map(tuple, book["Summary"]))
    shown = ("Invoiced", "Variance", "Margin", "In dispute", "Claimed", "Not claimed", "Recovered")
    assert [summary[name] for name in shown] == [35, 5, -5, 97.5, 7.5, 90, 90]
    assert [row[1:] for row in book["Scorecards"] if row[0] == "ACME"] == [[31, pytest.approx(12 / 31), 0, 30, 2]]

    # An earlier release froze only the totals.
    with site.private() as warehouse:
        warehouse.execute("update finance.signoffs set has_parts = null; delete from finance.parts")
    with site.session("2026-04-05"):
        pass
    tables = Page(statement(site, "2026-04")[0]).tables
    assert ["DOVE", "Earlier periods", "+90.00"] in tables["Variance"]
    assert (tables["Variance"][-1][-1], tables["Invoices"][-1][-1]) == ("+5.00", "35.00")


def test_the_page_stays_short_however_many_rows_its_tables_have(site):
    with read_published(site.home) as reader:
        period = calendar.find(reader, "2026-03")
        small = figures.gather(reader, site.home.settings(), period, moment("2026-04-03"), None)
    grown = {name: replace(table, rows=table.rows[:1] * 30_000) for name, table in vars(small.audit).items()}
    grown["trend"] = replace(small.audit.trend, rows=small.audit.trend.rows * 200)
    grown["scorecards"] = replace(small.audit.scorecards, rows=small.audit.scorecards.rows * 200)
    content = page.render(replace(small, audit=replace(small.audit, **grown)))
    assert len(content) < 2_000_000
    assert b"the first 50 of 30,000 rows" in content
