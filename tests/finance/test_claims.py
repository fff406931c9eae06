"""Disputes are claimed, and followed to a credit or a write-off."""

from datetime import date
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from support.commands import call
from support.homes import delivered
from waybill import finance
from waybill.core.errors import WaybillError

HEADER = "invoice_id,carrier_id,event_date,shipment_id,charge_code,amount\n"
FORMULA = "=1+1"
STANDING = "select shipment_id, difference, status from disputes where carrier_id = 'ACME' order by all"
CLAIMS = "select shipment_id, claimed, credited, status, credit_invoice_ids from claims order by all"


def a_month_with_overcharges(site):
    site.configure("[reconciliation.claim_days]\nbolt = 30")
    costs = {"TWICE": 30, "STANDS": 40, "QUOTED": 20, "LUMP": 20, "OURS": 20, FORMULA: 10}
    events = [delivered(name, "2026-03-10 10:00", revenue=987.65, cost=cost) for name, cost in costs.items()]
    site.deliver("events/march.csv", [*events, delivered("OTHER", "2026-03-10 10:00", carrier="BOLT", cost=5)])
    billed = {"TWICE": 30, "STANDS": 47.5, "QUOTED": 28, "LUMP": 26, "OURS": 23, FORMULA: 12}
    lines = "".join(f"I-1,ACME,2026-03-14,{name},FRT,{amount}\n" for name, amount in billed.items())
    site.deliver("costs/a.csv", f"{HEADER}{lines}I-2,ACME,2026-03-28,TWICE,FRT,30\nB-1,BOLT,2026-03-14,OTHER,FRT,9\n")
    site.run("2026-04-03")


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(a_month_with_overcharges, tmp_path)


def test_a_claim_has_only_its_carriers_disputes_and_is_recorded_once_someone_signs_it(site, tmp_path):
    out = tmp_path / "claim.xlsx"
    call(site, "claims", "--carrier", "acme", "--out", out)
    book = CalamineWorkbook.from_path(out)
    header, *rows, total = book.get_sheet_by_name("Claim").to_python()
    parcels = {row[0]: dict(zip(header, row, strict=True)) for row in rows}

    assert parcels.keys() == {"TWICE", "STANDS", "QUOTED", "LUMP", "OURS", FORMULA}
    assert parcels["STANDS"] == {
        **{"Parcel": "STANDS", "Date": date(2026, 3, 10), "Invoice": "I-1", "Currency": "USD", "Billed": 47.5},
        **{"Expected": 40, "Claimed": 7.5, "Reason": "Billed above the agreed price", "Claim by": date(2026, 9, 10)},
    }
    assert (parcels["TWICE"]["Reason"], parcels["TWICE"]["Claim by"]) == ("Billed more than once", date(2026, 9, 24))
    assert total[header.index("Claimed")] == 56.5
    everything = str([book.get_sheet_by_name(name).to_python() for name in book.sheet_names])
    assert "987" not in everything and "BOLT" not in everything
    assert site.rows("from claims") == []

    words = ("claims", "--carrier", "ACME", "--out", out, "--by", "ana", "--now", "2026-04-03T09:00")
    assert "6 parcels from ACME, 56.50 USD" in call(site, *words).stdout
    assert site.rows("select distinct carrier_id, status from disputes order by 1") == [
        ("ACME", "claimed"),
        ("BOLT", "open"),
    ]
    assert "left as it is" in call(site, *words).stdout
    [kept] = (site.home.published / "claims").iterdir()
    assert (kept.name, kept.read_bytes()) == ("claim-1-ACME-2026-04-03.xlsx", out.read_bytes())


def test_a_deadline_within_two_weeks_shows_until_its_dispute_is_decided(site):
    assert "BOLT: 1 dispute for 4.00, the first by 2026-04-13" in call(site, "status", "--now", "2026-04-03").stdout
    call(site, "write-off", "OTHER", "--by", "ana", "--reason", "too small", "--now", "2026-04-03T09:00")
    assert "BOLT: 1 dispute" not in call(site, "status", "--now", "2026-04-03T10:00").stdout
    assert site.rows("select action, done_by, reason from actions") == [("write_off", "ana", "too small")]


@pytest.mark.slow
def test_each_kind_of_credit_ends_its_claim_and_its_withdrawal_opens_it_again(site):
    with site.session("2026-04-03 09:00") as writer:
        finance.claim(writer, "ACME", "ana")
    credits = [
        "CN-1,ACME,2026-04-08,TWICE,FRT,-30",
        "I-1,ACME,2026-03-14,QUOTED,CREDIT,-5",
        "CN-2,ACME,2026-04-08,,,-7",
    ]
    site.deliver("costs/credits.csv", HEADER + "\n".join(credits) + "\n")
    corrected = {"OURS": 23, "QUOTED": 21}
    site.night("2026-04-09", [delivered(name, "2026-03-10 10:00", cost=cost) for name, cost in corrected.items()])
    with site.session("2026-04-09 09:00") as writer:
        assert "0.00 USD of it is left" in finance.apply_credit(writer, None, "CN-2", ["LUMP", "STANDS"], by="ana")
        with pytest.raises(WaybillError, match="not used up"):
            finance.apply_credit(writer, "ACME", "CN-2", ["STANDS"], by="ana")
        with pytest.raises(WaybillError, match="TWICE: no such parcel is in dispute"):
            finance.write_off(writer, "ACME", [FORMULA, "TWICE"], by="ana", reason="refused")
        finance.write_off(writer, "ACME", [FORMULA], by="ana", reason="refused")

    assert site.rows(CLAIMS) == [
        (FORMULA, 2, 0, "written_off", None),
        ("LUMP", 6, 6, "credited", "CN-2"),
        ("OURS", 3, 0, "written_off", None),
        ("QUOTED", 8, 5, "claimed", "I-1"),
        ("STANDS", Decimal("7.5"), 1, "claimed", "CN-2"),
        ("TWICE", 30, 30, "credited", "CN-1"),
    ]
    assert site.rows(STANDING) == [(FORMULA, 2, "written_off"), ("QUOTED", 2, "claimed"), ("STANDS", 6.5, "claimed")]

    site.deliver("costs/again.csv", f"{HEADER}I-3,ACME,2026-04-09,TWICE,FRT,30\n")
    site.run("2026-04-10")
    assert ("TWICE", 30, "open") in site.rows(STANDING)
    with site.session("2026-04-10 09:00") as writer:
        assert finance.claim(writer, "ACME", "ana").summary == "1 parcel from ACME, 30.00 USD"
    assert site.rows(CLAIMS)[-1][:4] == ("TWICE", 60, 30, "claimed")

    site.withdraw("2026-04-11", "costs/credits.csv")
    assert site.value("select sum(credited) from claims") == 0
    assert ("LUMP", 6, "claimed") in site.rows(STANDING)


@pytest.mark.slow
def test_a_claim_follows_its_parcel_to_another_spelling_but_not_to_another_parcel(home):
    def shipped(*names):
        return [delivered(name, "2026-03-10 10:00", cost=10) for name in names]

    def billed(invoice_id, amount, *names):
        return HEADER + "".join(f"{invoice_id},ACME,2026-03-12,{name},FRT,{amount}\n" for name in names)

    home.configure("id_reuse_days = 4")
    home.deliver("events/a.csv", [delivered("GONE1", "2026-03-01 10:00", cost=10)])
    home.deliver("events/b.csv", shipped("TWIN1", "TWIN-1"))
    home.deliver("costs/a.csv", billed("I-1", 18, "late-1", "gone 1", "TWIN1"))
    home.run("2026-03-25")
    with home.session("2026-03-25 09:00") as writer:
        finance.claim(writer, "ACME", "ana")

    home.deliver("events/c.csv", shipped("LATE1"))
    home.deliver("costs/b.csv", billed("I-2", -8, "TWIN1"))
    home.deliver("costs/c.csv", billed("I-3", 18, "TWIN-1"))
    home.run("2026-03-26")
    assert home.rows(STANDING) == [("GONE1", 8, "claimed"), ("LATE1", 8, "claimed"), ("TWIN-1", 8, "open")]

    home.withdraw("2026-03-27", "events/a.csv")
    assert home.rows(STANDING) == [("LATE1", 8, "claimed"), ("TWIN-1", 8, "open"), ("gone 1", 18, "open")]
    with home.session("2026-03-27 09:00") as writer:
        finance.claim(writer, "ACME", "ana")
    assert [row[:-1] for row in home.rows(CLAIMS)] == [
        ("TWIN-1", 8, 0, "claimed"),
        ("TWIN1", 8, 8, "credited"),
        ("gone 1", 18, 0, "claimed"),
        ("late-1", 18, 0, "claimed"),
    ]


def test_a_parcel_that_lacks_a_rate_keeps_its_claim_less_what_is_credited(home):
    names = ("PART", "WHOLE", "CHARGED", "COSTED")

    def shipped(name, day):
        return f"{name},delivered,{day} 10:00,ACME,10,EUR\n"

    def lines(*rows):
        return HEADER.replace("\n", ",currency\n") + "".join(f"{row},EUR\n" for row in rows)

    columns = "shipment_id,event_type,event_timestamp,carrier_id,carrier_cost,currency\n"
    home.deliver("exchange_rates/a.csv", "date,currency,rate\n2026-03-10,EUR,1.25\n")
    home.deliver("events/a.csv", columns + "".join(shipped(name, "2026-03-10") for name in names))
    home.deliver("costs/a.csv", lines(*(f"I-1,ACME,2026-03-14,{name},FRT,18" for name in names)))
    home.run("2026-03-15")
    with home.session("2026-03-15 09:00") as writer:
        finance.claim(writer, "ACME", "ana")

    later = {"PART": -5, "WHOLE": -8, "CHARGED": 1}
    home.deliver("costs/b.csv", lines(*(f"I-2,ACME,2026-03-25,{name},ADJ,{later[name]}" for name in later)))
    home.deliver("events/b.csv", columns + shipped("COSTED", "2026-03-25"))
    home.run("2026-03-26")

    assert home.rows("select distinct status from parcel_audit") == [("unaudited",)]
    assert home.rows("select shipment_id, original_credited, status from claims order by all") == [
        ("CHARGED", 0, "claimed"),
        ("COSTED", 0, "claimed"),
        ("PART", 5, "claimed"),
        ("WHOLE", 8, "credited"),
    ]
