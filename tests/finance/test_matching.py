"""Which parcel a line belongs to, and what is then disputed. Each carrier is one case."""

import pytest

from support.books import accruals, bill, cost_file, resolve, withdraw_bill

DAY, USPS = "2026-03-10", "9400100000000000000033"
SETTINGS = 'columns.events.lead_shipment_id = "text"\n[reconciliation]\nfee_codes = ["Duty/Tax"]\n'
EVENTS = "carrier_id,event_timestamp,event_type,shipment_id,carrier_cost,lead_shipment_id,is_void\n"
# Each event's id, cost, lead and void mark; each line's amount, id and code; each parcel's status and difference; the
# day's status; and the kinds of its variance.
CASES = {
    "CASE": (["1Z0AA1,10"], ["10,1z0aa1"], {"1Z0AA1": ("correct", 0)}, "matched", {}),
    "SPACES": (["700100,10"], ["4,700 100", "6,700-100,FUEL"], {"700100": ("correct", 0)}, "matched", {}),
    "ZEROS": (["01234,10"], ["9,1234"], {"01234": ("under_billed", -1)}, "matched", {"rate": -1}),
    "ZIP": ([f"{USPS},10"], [f"5,42010001{USPS}", f"5,420100011234{USPS},X"], {USPS: ("correct", 0)}, "matched", {}),
    "EXACT_WINS": (["A-1,10", "A1,20"], ["20,A1"], {"A1": ("correct", 0)}, "unbilled", {}),
    "TWO_FIT": (["B-1,10", "B1,10"], ["10,b1"], {"b1": ("ambiguous", 10)}, "break", {"ambiguous": 10}),
    "TAXED": (["T1,12"], ["12,T1", "2.4,T1,vat", "1,,GST"], {"T1": ("correct", 0)}, "matched", {}),
    "DUTY": (["D1,25"], ["25,D1", "40,D1,Duty/Tax", "7,D9,duty/tax"], {"D1": ("correct", 0)}, "matched", {"fee": 47}),
    "PIECES": (["M1,10,M1", "M2,10,M1", "M3,10,M1"], ["30,M1"], {"M1": ("correct", 0)}, "matched", {}),
    "EACH_PIECE": (["N1,9,N", "N2,9,N"], ["12,N1", "12,n2"], {"N": ("over_billed", 6)}, "break", {"over_billed": 6}),
    "UNPRICED": (["U1,"], ["8000,U1"], {"U1": ("unaudited", None)}, "unaudited", {"unaudited": 8000}),
    "TWICE": (["W1,"], ["9,W1", "9,W1"], {"W1": ("duplicate", 9)}, "break", {"duplicate": 9, "unaudited": 9}),
    "TWICE_WITHIN": (["X1,18"], ["9,X1", "9,X1"], {"X1": ("correct", 0)}, "matched", {}),
    "VOIDED": (["V1,9", "V1,9,,true"], ["900,V1"], {"V1": ("voided", 900)}, "break", {"voided": 900}),
    "UNKNOWN": ([], ["33,G1"], {"G1": ("awaiting_events", 33)}, "unaudited", {"awaiting_events": 33}),
    "BY_DAY": (["F1,10"], ["10.5,"], {}, "matched", {"by_day": 0.5}),
    "UNDATED": (["H1,8"], [], {"H1": ("correct", 0)}, "matched", {}),
    "SPENT": (["A11,100", "A12,30"], [], {}, "unbilled", {}),
    "SEEN": (["C4,30", "C5,30"], ["40,C4", "30,C5"], None, "break", {"over_billed": 10}),
}


def events(*rows):
    """Each is a carrier and the rest."""
    return EVENTS + "".join(f"{who},{DAY} 10:00,shipped,{row}{',' * (3 - row.count(','))}\n" for who, row in rows)


def line(carrier, text, invoice="I"):
    amount, rest = text.split(",", 1)
    return f"{carrier},{DAY},{amount},{invoice},{rest}"


def billed_in_every_way(site):
    site.configure(SETTINGS)
    site.deliver("events/1.csv", events(*((case, row) for case, (rows, *_) in CASES.items() for row in rows)))
    lines = [line(case, text) for case, (_, texts, *_) in CASES.items() for text in texts]
    site.deliver("costs/1.csv", cost_file(*lines))
    site.deliver("costs/neighbour.csv", cost_file(line("SPENT", "100,A11")))
    site.deliver("costs/undated.csv", cost_file("UNDATED,,10,I,H1", "UNDATED,,-2,I,H1"))
    site.run("2026-03-11")


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(billed_in_every_way, tmp_path)


def by_carrier(site, query):
    found = {}
    for carrier, key, value in site.rows(query):
        found.setdefault(carrier, {})[key] = value
    return found


def audit(site):
    by_day = "select event_date, carrier_id, sum({}) as total from {} group by all having total != 0 order by all"
    assert site.rows(by_day.format("amount", "booked_invoices")) == site.rows(
        by_day.format("invoiced", "reconciliation")
    )
    return by_carrier(site, "select carrier_id, shipment_id, (status, difference) from parcel_audit")


def test_each_line_finds_its_parcel_and_each_variance_has_a_kind(site):
    assert audit(site) == {case: parcels for case, (_, _, parcels, *_) in CASES.items() if parcels} | {
        "SPENT": {"A11": ("correct", 0)},
        "SEEN": {"C4": ("over_billed", 10), "C5": ("correct", 0)},
    }
    pieces = "select shipment_id, billed from parcels where carrier_id like '%PIECE%'"
    assert dict(site.rows(pieces)) == {"M1": 30, "M2": 0, "M3": 0, "N1": 24, "N2": 0}
    assert dict(site.rows("select carrier_id, status from reconciliation")) == {
        case: status for case, (*_, status, _) in CASES.items()
    }
    assert by_carrier(site, "select carrier_id, kind, amount from variances") == {
        case: kinds for case, (*_, kinds) in CASES.items() if kinds
    }
    assert dict(site.rows("select carrier_id, accrued from reconciliation where accrued != 0")) == {
        **{"EXACT_WINS": 10, "TWO_FIT": 20, "SPENT": 30}
    }
    assert site.rows("select charged_on::text, original_charges from finance.disputes where kind = 'duplicate'") == [
        (DAY, 18)
    ]
    assert site.rows("select charge_code, amount::double from tax_lines order by 2") == [("GST", 1), ("vat", 2.4)]
    assert site.rows("from invoice_lines where carrier_id = 'TAXED' and amount != 12") == []


@pytest.mark.slow
def test_later_events_move_a_bill_and_an_invoice_for_another_carriers_parcels_asks(site):
    before = audit(site)
    moved = [("PIECES", "M3,10,OTHER"), ("UNKNOWN", "g-1,33"), ("CASE", "01Z0AA1,5"), ("EACH_PIECE", "N3,6,N")]
    moved += [("UNPRICED", "U1,9"), ("UNPRICED", "U1,9,,true"), ("fedex", "79011,11"), ("FDEG", "79022,22")]
    site.deliver("events/2.csv", events(*moved, ("FedExSmartPost", "79033,33")))
    site.deliver("costs/fedex.csv", cost_file(*(line("FEDEX", f"{n},790{n}") for n in (11, 22, 33))))
    site.deliver("costs/rival.csv", cost_file(line("RIVAL", "9,X1")))
    site.run("2026-03-12")
    after = before | {
        "PIECES": {"M1": ("over_billed", 10)},
        "UNKNOWN": {"g-1": ("correct", 0)},
        "CASE": {"1z0aa1": ("ambiguous", 10)},
        "EACH_PIECE": {"N": ("correct", 0)},
        "UNPRICED": {"U1": ("voided", 8000)},
    }
    assert audit(site) == after
    assert site.questions() == ["carrier_alias"] * 2

    site.answer("2026-03-12 09:00", "carrier_alias", "alias")
    site.answer("2026-03-12 10:00", "carrier_alias", "different")
    assert audit(site) == after | {
        "FEDEX": {f"790{n}": ("correct", 0) for n in (11, 22, 33)},
        "RIVAL": {"X1": ("awaiting_events", 9)},
    }


@pytest.mark.slow
def test_a_release_and_a_resolution_belong_to_their_parcels(site):
    def status():
        return site.value("select status from breaks where carrier_id = 'SEEN'")

    resolve(site, "2026-05-01", carrier="SEEN")
    resolve(site, "2026-05-01", carrier="SPENT", release=True)
    assert site.rows("select kind, amount from variances where carrier_id = 'SPENT'") == [("release", -30)]
    bill(site, "2026-05-02", line("SPENT", "30,A12", "J"), line("SEEN", "-5,C4", "J"))
    assert status() == "resolved"

    withdraw_bill(site, "2026-05-03", "costs/neighbour.csv")
    bill(site, "2026-05-04", line("SEEN", "-5,C4", "K"), line("SEEN", "10,C5", "K"))
    assert (status(), accruals(site, "2026-03")["SPENT"]) == ("open", (0, 130, 30, 0, 100))
