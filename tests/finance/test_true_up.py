"""March's invoices as carriers date them, its close, and April's true-up."""

import tarfile
from decimal import Decimal
from pathlib import Path

import pytest

from support.books import accruals, bill, close, cost_file, journal, ledger, resolve, signoff, wait_until
from support.homes import Site, delivered, event, moment
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.finance.statement import files_for

pytestmark = pytest.mark.slow

# Each parcel's day in March and its cost. BOLT's are picked up two days before, and billed by that date.
PARCELS = {
    "ACME": {1: (2, 100), 2: (2, 80), 3: (5, 60), 4: (5, 200), 5: (9, 50), 6: (12, 120), 7: (30, 70), 8: (31, 90)},
    "BOLT": {1: (5, 40), 2: (12, 55), 3: (19, 65), 4: (29, 30)},
    "CRUX": {1: (16, 25), 2: (17, 35), 3: (25, 45)},
    "DOVE": {1: (10, 400), 2: (28, 200), 3: (29, 100), 5: (31, 50)},
}
INVOICES = {
    ("ACME", "INV-A1"): [("A1", 2, 100), ("A2", 2, 80), ("A3", 5, 75)],
    ("ACME", "INV-A2"): [("A2", 2, 80), ("A5", 9, 50), ("GHOST9", 9, 45), ("A6", 12, 120)],
    ("ACME", "CN-A1"): [("A6", 12, -20)],
    ("BOLT", "INV-B1"): [("B1", 3, 40), ("B2", 10, 55), ("B3", 17, 65)],
    ("CRUX", "INV-C1"): [("C1", 20, 25), ("C2", 20, 35)],
    ("DOVE", "INV-D1"): [("D1", 10, 400)],
}
MARCH = {
    "ACME": (0, 770, 530, 120, 360),
    "BOLT": (0, 190, 160, 0, 30),
    "CRUX": (0, 105, 60, 0, 45),
    "DOVE": (0, 750, 400, 0, 350),
}
DISPUTES = "select shipment_id, kind, difference, invoice_ids from disputes order by all"


def march(site):
    events = []
    for carrier, parcels in PARCELS.items():
        for number, (day, cost) in parcels.items():
            name = f"{carrier[0]}{number}"
            events.append(delivered(name, f"2026-03-{day:02} 10:00", carrier=carrier, revenue=2 * cost, cost=cost))
            if carrier == "BOLT":
                events.append(event(name, "picked_up", f"2026-03-{day - 2:02} 10:00", carrier=carrier))
    lines = (
        f"{carrier},2026-03-{day:02},{amount},{invoice},{parcel}"
        for (carrier, invoice), lines in INVOICES.items()
        for parcel, day, amount in lines
    )
    site.deliver("costs/march.csv", cost_file(*lines))
    site.night("2026-04-02", events)


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(march, tmp_path)


def test_each_wrong_parcel_is_named_and_a_credit_dated_in_april_clears_its_dispute(site):
    others = [("A3", "over_billed", 15, "INV-A1"), ("GHOST9", "not_shipped", 45, "INV-A2")]
    assert site.rows(DISPUTES) == [("A2", "duplicate", 80, "INV-A1, INV-A2"), *others]
    assert site.rows("select day(event_date), difference from breaks") == [(2, 80), (5, 15), (9, 45)]
    assert accruals(site, "2026-03") == MARCH

    bill(site, "2026-04-03", "ACME,2026-04-03,-80,CN-A2,A2")
    assert site.rows(DISPUTES) == others
    assert site.rows("select status from breaks") == [("cleared",), ("open",), ("open",)]
    assert accruals(site, "2026-03") == MARCH | {"ACME": (0, 770, 450, 40, 360)}
    assert site.rows("from reconciliation where event_date >= '2026-04-01'") == []


def test_april_trues_up_a_closed_march(site):
    resolve(site, "2026-04-05", month="2026-03")
    with pytest.raises(WaybillError, match="has not been signed off"):
        journal(site, "2026-03", is_draft=True)
    assert signoff(site, "2026-04-05", "2026-03").accrued == 785
    with pytest.raises(WaybillError, match="add --draft"):
        journal(site, "2026-03")
    assert {line["journal_id"] for line in journal(site, "2026-03", is_draft=True)} == {"DRAFT-WAYBILL-2026-03"}
    close(site, "2026-04-05", "2026-03")
    posted = journal(site, "2026-03")

    late_bills = [
        f"DOVE,2026-04-08,{amount},INV-D2,{parcel}" for parcel, amount in (("D2", 230), ("D3", 90), ("D5", 50))
    ]
    site.deliver("costs/april.csv", cost_file(*late_bills, "ACME,2026-04-08,-80,CN-A2,A2"))
    site.night("2026-04-09", [delivered("D4", "2026-03-31 15:00", carrier="DOVE", revenue=5, cost=40)])
    april = accruals(site, "2026-04")
    assert (april["DOVE"], april["ACME"]) == ((350, 40, 370, 20, 40), (360, 0, -80, -80, 360))
    assert (accruals(site, "2026-03"), journal(site, "2026-03")) == (MARCH, posted)
    assert [row[:3] for row in site.rows(DISPUTES)][:2] == [("A3", "over_billed", 15), ("D2", "over_billed", 30)]

    # A sign-off in format 1 froze no accrual. It is worked out as of then, and not from what has come since.
    with site.private() as warehouse:
        warehouse.execute("update finance.signoffs set has_positions = null")
        warehouse.execute("delete from finance.positions; update finance.basis set inputs = null")
    wait_until(site, "2026-04-10")
    assert (accruals(site, "2026-03"), accruals(site, "2026-04")) == (MARCH, april)

    assert site.rows("select period from breaks where status = 'open'") == [("2026-04",)]
    with pytest.raises(
        WaybillError, match=r"2 open breaks.*\n.*200.00 not billed in time.*\n.*DOVE on 2026-03-28, 30.00 in disputes"
    ):
        signoff(site, "2026-05-05", "2026-04")
    resolve(site, "2026-05-05", month="2026-04")
    signoff(site, "2026-05-05", "2026-04")
    site.configure('[accounts]\naccrued_freight = "2150"\n')
    assert [tuple(line.values())[1:6] for line in journal(site, "2026-04", is_draft=True)] == [
        ("2026-04-30", "2150", "80.00", "0.00", "ACME"),
        ("2026-04-30", "Freight variance", "0.00", "80.00", "ACME"),
        ("2026-04-30", "Unbilled revenue", "5.00", "0.00", "DOVE"),
        ("2026-04-30", "Revenue", "0.00", "5.00", "DOVE"),
        ("2026-04-30", "Freight cost", "40.00", "0.00", "DOVE"),
        ("2026-04-30", "2150", "0.00", "40.00", "DOVE"),
        ("2026-04-30", "Freight variance", "20.00", "0.00", "DOVE"),
        ("2026-04-30", "2150", "0.00", "20.00", "DOVE"),
    ]


def test_a_month_closed_in_format_1_keeps_its_ledger_and_statement(tmp_path, parsed_project):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/homes/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    site = Site(Home(tmp_path / "home"))
    stored = {file.name: file.read_bytes() for file in (site.home.published / "statements").iterdir()}

    site.night("2026-03-07", [delivered("S3", "2026-03-06 09:00", revenue=9, cost="7.25")])
    assert files_for(site.home, "2026-02", moment("2026-03-08"))[0] == stored
    assert ledger(site)["2026-02", False] == (30, 16)
    assert accruals(site, "2026-02") == {"ACME": (0, 16, 16, 0, 0)}
    assert accruals(site, "2026-03") == {"ACME": (0, Decimal("7.25"), 0, 0, Decimal("7.25"))}
