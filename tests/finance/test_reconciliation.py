"""Each carrier here is one case, with two parcels on 1 March: -1 costs 60 in two facts, and -2 costs 40."""

from decimal import Decimal

import pytest

from support.books import accruals, bill, cost_file, resolve, wait_until, withdraw_bill
from support.homes import delivered, event
from waybill.finance import reconciliation
from waybill.transform import dbt_runner

pytestmark = pytest.mark.slow

DAY = "2026-03-01"
SETTINGS = 'columns.costs.zone = "text"\n[reconciliation]\nrestatement_ratio = 100\n'
# The lines; then the day's status, what is accrued, and the variance.
CASES = {
    "EXACT": (["100"], "matched", 0, 0),
    "AT_THE_TOLERANCE": (["101"], "matched", 0, 1),
    "OVER": (["101.0001"], "break", 0, "1.0001"),
    "A_LITTLE_SHORT": (["99"], "matched", 0, -1),
    "SHORT": (["60"], "unbilled", 40, 0),
    "NEVER_BILLED": ([], "unbilled", 100, 0),
    "LINES_ADD_UP": (["50,I1", "50,I1"], "matched", 0, 0),
    "CREDIT_NETS": (["130,I1", "-30,I2"], "matched", 0, 0),
    "CREDIT_ALONE": (["-30,I2"], "unbilled", 100, -30),
    "FEE": (["25,I1,,weekly"], "unbilled", 100, 25),
    "ITEMIZED": (["60,I1,{}-1", "40,I1,{}-2"], "matched", 0, 0),
    "PARTLY_ITEMIZED": (["60,I1,{}-1"], "unbilled", 40, 0),
    "ITEM_AND_LUMP": (["60,I1,{}-1", "40,I1"], "matched", 0, 0),
    "SURCHARGE_FIRST": (["29.99,I1,{}-1"], "unbilled", "70.01", 0),
    "HALF": (["30,I1,{}-1"], "unbilled", 40, -30),
    "CANCELS_OUT": (["70,I1,{}-1", "30,I1,{}-2"], "break", 0, 0),
    "WITHIN_PARCEL_TOLERANCE": (["60.05,I1,{}-1", "40.06,I1,{}-2"], "matched", 0, "0.11"),
    "WRONG_SHIPMENT": (["60,I1,{}-1", "40,I1,OTHER"], "unbilled", 40, 40),
    "ITEM_CREDITED": (["70,I1,{}-1", "40,I1,{}-2", "-10,I2,{}-1"], "matched", 0, 0),
    "ITEM_CREDITED_FIRST": (["-10,I2,{}-1"], "unbilled", 100, -10),
}


def lines_of(carrier, *lines):
    return [f"{carrier},{DAY},{line.format(carrier)}" for line in lines]


def billed_once(site):
    site.configure(f'{SETTINGS}fee_codes = ["WEEKLY"]\n')
    noon = f"{DAY} 12:00"
    events = [
        row
        for carrier in [*CASES, "BILLED_FROM_THE_2ND"]
        for row in (
            delivered(f"{carrier}-1", noon, carrier=carrier, cost=45),
            event(f"{carrier}-1", "picked_up", noon, carrier=carrier, cost=15),
            delivered(f"{carrier}-2", noon, carrier=carrier, cost=40),
        )
    ]
    events += [delivered(f"BIG-{n}", noon, carrier=f"BIG_{n}", cost=30_000) for n in (1, 2, 3)]
    events += [delivered("BLANK", noon, carrier=None, cost=100), delivered("BACK", noon, carrier="REFUND", cost=-20)]
    events.append(delivered("LATER", "2026-03-02 00:10", carrier="BILLED_FROM_THE_2ND", cost=5))
    lines = [line for carrier, (lines, *_) in CASES.items() for line in lines_of(carrier, *lines)]
    lines += [f"BIG_1,{DAY},30030", f"BIG_2,{DAY},30030.01", f"BIG_3,{DAY},30002,I1,BIG-3", f"NO_FACTS,{DAY},25"]
    site.deliver("costs/first.csv", cost_file(*lines, "BILLED_FROM_THE_2ND,2026-03-02,5"))
    site.night("2026-03-02", events)


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(billed_once, tmp_path)


def statuses(site):
    return dict(site.rows("select carrier_id, status from reconciliation where event_date = ?", DAY))


def billed(site, carrier):
    return site.rows(
        "select fact_cost, billed_cost, difference, status from reconciliation where carrier_id = ?", carrier
    )


def test_each_day_is_matched_unbilled_or_a_break(site):
    expected = {carrier: status for carrier, (_, status, *_) in CASES.items()}
    expected |= {"BIG_1": "matched", "BIG_2": "break", "BIG_3": "break", "NO_FACTS": "break"}
    assert statuses(site) == expected | {None: "unbilled", "BILLED_FROM_THE_2ND": "unbilled", "REFUND": "unbilled"}
    assert billed(site, "OVER") == [(100, Decimal("101.0001"), Decimal("1.0001"), "break")]
    assert billed(site, "NEVER_BILLED") == [(100, 0, -100, "unbilled")]
    assert dict(site.rows("select carrier_id, difference::double from breaks")) == {
        **{"OVER": 1.0001, "CANCELS_OUT": 10, "BIG_2": 30.01, "BIG_3": 2, "NO_FACTS": 25}
    }
    assert {carrier: row[3:] for carrier, row in accruals(site, "2026-03").items() if carrier in CASES} == {
        carrier: (Decimal(variance), Decimal(accrued)) for carrier, (*_, accrued, variance) in CASES.items()
    }
    assert site.rows("select shipment_id, break_id is null from disputes order by all") == [
        *[("BIG-3", False), ("CANCELS_OUT-1", False), ("OTHER", True), ("WITHIN_PARCEL_TOLERANCE-2", True)]
    ]


def test_the_clock_opens_breaks_and_dbt_rests_until_then(site, monkeypatch):
    before = statuses(site)
    for quiet_until, due, broken in [
        ("2026-03-07 23:59", "2026-03-08 00:00", ["WRONG_SHIPMENT"]),
        (
            "2026-04-15 23:59",
            "2026-04-16 00:00",
            [carrier for carrier, status in before.items() if carrier and status == "unbilled"],
        ),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(dbt_runner, "build", lambda *_, **__: pytest.fail("dbt was called with nothing to do"))
            wait_until(site, quiet_until)
        assert statuses(site) == before
        wait_until(site, due)
        before |= dict.fromkeys(broken, "break")
        assert statuses(site) == before


def test_an_overdue_accrual_is_resolved_for_good_and_released_without_later_cost(site):
    carrier = "SURCHARGE_FIRST"

    def state():
        [(status,)] = site.rows("select status from breaks where carrier_id = ?", carrier)
        return status, *accruals(site, "2026-03")[carrier][3:]

    resolve(site, "2026-04-16", carrier=carrier)
    bill(site, "2026-04-17", *lines_of(carrier, "30.01,I2,{}-1"))
    assert state() == ("resolved", 0, 40)
    resolve(site, "2026-04-18", carrier=carrier, release=True)
    assert state() == ("resolved", -40, 0)

    # The released parcel is billed after all, on the night that another of its day is first reported.
    site.deliver("costs/after_all.csv", cost_file(*lines_of(carrier, "40,I3,{}-2")))
    site.night("2026-04-19", [delivered("NEW", f"{DAY} 12:00", carrier=carrier, cost=25)])
    assert state() == ("open", 0, 25)
    events = site.rows("select event, amount::double from break_events where carrier_id = ?", carrier)
    assert events == [("opened", -70.01), ("resolved", -70.01), ("released", -40), ("reopened", -25)]


def test_a_later_file_replaces_its_charges_until_it_is_withdrawn(site):
    resent = [*lines_of("LINES_ADD_UP", "50,I1", "50,I1"), *lines_of("EXACT", "100")]
    corrected = [*lines_of("CREDIT_NETS", "140,I1"), *lines_of("CANCELS_OUT", "60,I1,{}-1"), f"NEW,{DAY},5,I1"]
    [news] = bill(site, "2026-03-03", *resent, *corrected)
    assert news == "Opened 2 cost breaks for CREDIT_NETS, NEW on 2026-03-01. The table `breaks` lists them."
    assert billed(site, "LINES_ADD_UP") == billed(site, "EXACT") == [(100, 100, 0, "matched")]
    assert billed(site, "CREDIT_NETS") == [(100, 110, 10, "break")]
    assert billed(site, "CANCELS_OUT") == [(100, 90, -10, "matched")]
    fates = "select amount, fate from cost_line_fates where shipment_id = 'CANCELS_OUT-1' order by delivery_id"
    assert site.rows(fates) == [(70, "superseded"), (60, "current")]
    assert site.rows("select amount, line, zone from invoice_lines where shipment_id = 'CANCELS_OUT-1'") == [
        (60, 6, None)
    ]

    withdraw_bill(site, "2026-03-04", "costs/0303-0100.csv")
    assert billed(site, "CREDIT_NETS") == [(100, 100, 0, "matched")]
    assert billed(site, "CANCELS_OUT") == [(100, 100, 0, "break")]
    assert billed(site, "NEW") == []
    assert site.rows(fates) == [(70, "current"), (60, "withdrawn")]


def test_parcels_are_compared_with_the_published_version_and_only_touched_ones_again(site):
    disputed = "select shipment_id, difference from disputes where carrier_id = 'ITEMIZED'"
    site.pause("2026-03-02 09:00")
    site.deliver("costs/again.csv", cost_file(*lines_of("ITEMIZED", *CASES["ITEMIZED"][0])))
    cheaper = [delivered(f"{name}-1", f"{DAY} 12:00", carrier=name, cost=25) for name in ("ITEMIZED", "NEVER_BILLED")]
    assert site.night("2026-03-03", cheaper).outcome == "held"
    assert site.rows(disputed) == []

    site.resume("2026-03-03 09:00")
    assert site.rows(disputed) == [("ITEMIZED-1", 20)]
    with site.private() as warehouse:
        touched = warehouse.rows(
            "select match_key, first_event_date::text, last_event_date::text from analytics.int_touched_shipments"
        )
    assert touched == [("ITEMIZED1", DAY, DAY)]


def test_the_matched_parcels_survive_a_crash_a_loss_and_a_new_setting(site, monkeypatch):
    before = accruals(site, "2026-03")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(reconciliation, "_settle", lambda writer: 1 / 0)
        bill(site, "2026-03-03", *lines_of("NEVER_BILLED", "60,I1,{}-1"))
    withdraw_bill(site, "2026-03-04", "costs/0303-0100.csv")
    assert accruals(site, "2026-03") == before

    with site.private() as warehouse:
        warehouse.execute("drop table analytics.int_parcels")
    bill(site, "2026-03-05", *lines_of("SHORT", "40,I2,{}-2"))
    before["SHORT"] = (0, 100, 100, 0, 0)
    assert accruals(site, "2026-03") == before

    site.configure(SETTINGS)
    wait_until(site, "2026-03-06")
    assert accruals(site, "2026-03") == before | {"FEE": (0, 100, 25, 0, 75)}


def test_invoices_are_reconciled_before_the_first_version(home):
    assert bill(home, "2026-03-08", f"ACME,{DAY},60,I1,S1", f",{DAY},7,I1,S2") == [
        "Opened 2 cost breaks for (no carrier), ACME on 2026-03-01. The table `breaks` lists them."
    ]
    assert home.version == 0
    assert billed(home, "ACME") == [(0, 60, 60, "break")]
