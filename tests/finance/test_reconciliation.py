"""Each carrier here is one case. All have two shipments on 1 March, which cost 60 and 40 unless it says otherwise."""

from decimal import Decimal

import pytest

from support.books import bill, cost_file, wait_until, withdraw_bill
from support.homes import delivered, event
from waybill.transform import dbt_runner

DAY = "2026-03-01"
CASES = {
    "EXACT": (["100"], "matched"),
    "AT_THE_TOLERANCE": (["101"], "matched"),
    "OVER": (["101.0001"], "break"),
    "SHORT": (["60"], "unbilled"),
    "NEVER_BILLED": ([], "unbilled"),
    "LINES_ADD_UP": (["50,I1", "50,I1"], "matched"),
    "CREDIT_NETS": (["130,I1", "-30,I2"], "matched"),
    "ITEMIZED": (["60,I1,{}-1", "40,I1,{}-2"], "matched"),
    "PARTLY_ITEMIZED": (["60,I1,{}-1"], "unbilled"),
    "CANCELS_OUT": (["70,I1,{}-1", "30,I1,{}-2"], "break"),
    "WRONG_SHIPMENT": (["60,I1,{}-1", "40,I1,OTHER"], "break"),
    "HIDDEN_BY_A_MISSING_LINE": (["70,I1,{}-1"], "break"),
    "ITEM_CREDITED": (["70,I1,{}-1", "40,I1,{}-2", "-10,I2,{}-1"], "matched"),
    "LUMP_CREDITED": (["70,I1,{}-1", "40,I1,{}-2", "-10,I2"], "matched"),
}


def lines_of(carrier, *lines):
    return [f"{carrier},{DAY},{line.format(carrier)}" for line in lines]


def billed_once(site):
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
    events += [delivered(f"BIG-{n}", noon, carrier=f"BIG_{n}", cost=30_000) for n in (1, 2)]
    events.append(delivered("BLANK", noon, carrier=None, cost=100))
    lines = [line for carrier, (lines, _) in CASES.items() for line in lines_of(carrier, *lines)]
    lines += [f"BIG_1,{DAY},30030", f"BIG_2,{DAY},30030.01", "BILLED_FROM_THE_2ND,2026-03-02,0", f"NO_FACTS,{DAY},25"]
    site.deliver("costs/first.csv", cost_file(*lines))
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
    expected = {carrier: status for carrier, (_, status) in CASES.items()}
    expected |= {"BIG_1": "matched", "BIG_2": "break", "NO_FACTS": "break"}
    assert statuses(site) == expected | {None: "unbilled", "BILLED_FROM_THE_2ND": "unbilled"}
    assert billed(site, "OVER") == [(100, Decimal("101.0001"), Decimal("1.0001"), "break")]
    assert billed(site, "NEVER_BILLED") == [(100, 0, -100, "unbilled")]
    broken = site.rows("select carrier_id from breaks where kind = 'cost' and status = 'open'")
    assert sorted(broken) == sorted((carrier,) for carrier, status in expected.items() if status == "break")


def test_a_short_bill_breaks_after_the_lag_and_dbt_rests_until_then(site, monkeypatch):
    before = statuses(site)
    with monkeypatch.context() as patch:
        patch.setattr(dbt_runner, "build", lambda *_: pytest.fail("dbt was called with nothing to do"))
        wait_until(site, "2026-04-15 23:59")
    assert statuses(site) == before
    wait_until(site, "2026-04-16 00:00")
    assert statuses(site) == before | {"SHORT": "break", "PARTLY_ITEMIZED": "break"}


def test_a_later_delivery_replaces_its_groups_until_it_is_withdrawn(site):
    resent = [*lines_of("LINES_ADD_UP", "50,I1", "50,I1"), *lines_of("EXACT", "100")]
    corrected = [*lines_of("CREDIT_NETS", "140,I1"), *lines_of("CANCELS_OUT", "60,I1,{}-1"), f"NEW,{DAY},5,I1"]
    said = bill(site, "2026-03-03", *resent, *corrected)
    assert said == ["Opened 2 cost breaks for CREDIT_NETS, NEW on 2026-03-01. The table `breaks` lists them."]
    assert billed(site, "LINES_ADD_UP") == billed(site, "EXACT") == [(100, 100, 0, "matched")]
    assert billed(site, "CREDIT_NETS") == [(100, 110, 10, "break")]
    assert billed(site, "CANCELS_OUT") == [(100, 90, -10, "unbilled")]

    withdraw_bill(site, "2026-03-04", "costs/0303-0100.csv")
    assert billed(site, "CREDIT_NETS") == [(100, 100, 0, "matched")]
    assert billed(site, "CANCELS_OUT") == [(100, 100, 0, "break")]
    assert billed(site, "NEW") == []


def test_replacing_a_group_without_an_invoice_warns_once(site):
    [warning] = bill(site, "2026-03-03", *lines_of("SHORT", "40"))
    assert warning.startswith("replaced_costs failed on 2026-03-01 for SHORT: cost lines of 60.0000 with no invoice_id")
    assert billed(site, "SHORT") == [(100, 40, -60, "unbilled")]
    assert bill(site, "2026-03-04", *lines_of("SHORT", "60,I9")) == []
    assert site.value("select count(*) from check_results where check_name = 'replaced_costs' and not passed") == 1


def test_shipments_are_compared_with_the_published_version_and_not_a_held_one(site):
    site.pause("2026-03-02 09:00")
    swapped = [
        delivered("ITEMIZED-1", f"{DAY} 12:00", carrier="ITEMIZED", cost=25),
        delivered("ITEMIZED-2", f"{DAY} 12:00", carrier="ITEMIZED", cost=60),
    ]
    site.deliver("costs/again.csv", cost_file(*lines_of("ITEMIZED", *CASES["ITEMIZED"][0])))
    assert site.night("2026-03-03", swapped).outcome == "held"
    assert billed(site, "ITEMIZED") == [(100, 100, 0, "matched")]

    # As if the load had died after building its change set, and before merging it.
    with site.private() as warehouse:
        warehouse.execute("update control.builds set inputs = null")
        warehouse.execute("delete from analytics.fct_shipments where added_version = 2")
        warehouse.execute(
            "insert into analytics.fct_shipments by name select * exclude (version, sign, cause, delivery_id, "
            "is_replaced) from analytics.shipment_changes where sign = -1"
        )
    bill(site, "2026-03-03 02:00", *lines_of("ITEMIZED", "65,I1,{}-1"))
    assert site.value("select overbilled_shipments from reconciliation where carrier_id = 'ITEMIZED'") == 5

    site.resume("2026-03-03 09:00")
    assert site.value("select overbilled_shipments from reconciliation where carrier_id = 'ITEMIZED'") == 25


def test_invoices_are_reconciled_before_the_first_version(home):
    assert bill(home, "2026-03-02", f"ACME,{DAY},60,I1,S1") == [
        "Break 1: ACME on 2026-03-01, billed 60.00 over (owner finance)."
    ]
    assert home.version == 0
    assert billed(home, "ACME") == [(0, 60, 60, "break")]
