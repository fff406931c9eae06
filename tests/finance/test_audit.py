"""The audit of parcels in other currencies, in books that are kept in USD. Each carrier is one case."""

from decimal import Decimal

import pytest

from support.books import land_bills, resolve, x12_file

pytestmark = pytest.mark.slow

SHIPPED, BILLED, CREDITED, NO_RATE = "2026-03-02", "2026-03-10", "2026-03-18", "2026-03-30"
RATES = f"""date,currency,rate
{SHIPPED},EUR,1.1
{BILLED},EUR,1.2
{CREDITED},EUR,1.3
{SHIPPED},GBP,1.33333
{BILLED},GBP,1.5
"""
EVENTS = "shipment_id,event_type,event_timestamp,carrier_id,carrier_cost,currency\n"
COSTS = "carrier_id,shipment_id,event_date,amount,currency,invoice_id\n"
CHARGE = f"{BILLED},100,EUR,I1"
# The cost, and the lines; then the status, expected, billed and difference in USD, and the difference as it is audited.
PARCELS = {
    "SAME": ("100,EUR", [CHARGE], ("correct", 120, 120, 0, "EUR", 0)),
    "OVER": ("90,EUR", [CHARGE], ("over_billed", 108, 120, 12, "EUR", 10)),
    "UNDER": ("110,EUR", [CHARGE], ("under_billed", 132, 120, -12, "EUR", -10)),
    "CREDITED": ("90,EUR", [CHARGE, f"{CREDITED},-10,EUR,I2"], ("correct", 107, 107, 0, "EUR", 0)),
    "TWICE": ("100,EUR", [CHARGE, f"{CREDITED},100,EUR,I2"], ("duplicate", 125, 250, 125, "EUR", 100)),
    "IN_TWO_PARTS": ("100,EUR", [f"{BILLED},10,EUR,I1", f"{CREDITED},90,EUR,I2"], ("correct", 129, 129, 0, "EUR", 0)),
    "SURCHARGE": ("100,EUR", [f"{BILLED},10,EUR,I1"], ("under_billed", 120, 12, -108, "EUR", -90)),
    "BESIDE_A_ZERO": ("100,EUR", [CHARGE, f"{BILLED},0,,I2"], ("correct", 120, 120, 0, "EUR", 0)),
    "BILLED_IN_USD": ("100,EUR", [f"{BILLED},115,USD,I1"], ("over_billed", 110, 115, 5, "USD", 5)),
    "BILLED_IN_GBP": ("100,EUR", [f"{BILLED},70,GBP,I1"], ("under_billed", 110, 105, -5, "USD", -5)),
    "COSTED_IN_USD": ("120,", [CHARGE], ("correct", 120, 120, 0, "USD", 0)),
    "NO_COST": (",", [CHARGE], ("unaudited", None, 120, None, "EUR", None)),
    "NO_FACT": (None, [CHARGE], ("not_shipped", None, 120, 120, "EUR", 100)),
    "NO_FACT_CREDITED": (None, [CHARGE, f"{CREDITED},-100,EUR,I2"], ("unaudited", None, -10, None, "EUR", None)),
    "LINE_WAITS": ("100,EUR", [f"{NO_RATE},150,EUR,I1"], ("unaudited", 110, None, None, "USD", None)),
    "CREDIT_WAITS": ("90,EUR", [CHARGE, f"{NO_RATE},-10,EUR,I2"], ("unaudited", 99, None, None, "EUR", None)),
    "COST_WAITS": ("100,CHF", [f"{BILLED},500,USD,I1"], ("unaudited", None, 500, None, "USD", None)),
}
# The costs of a day, and the lines that name no parcel.
DAYS = {
    "FEED": (["0.33,GBP"] * 3, ["0.99,GBP"]),
    "FEED_OF_ONE_CURRENCY": (["100,EUR", "30,GBP", "7,"], ["100,EUR", "7,"]),
    "FEED_IN_USD": (["100,EUR"], ["55,USD"]),
    "RELEASED": (["100,EUR"], ["30,EUR"]),
}
AUDIT = "select carrier_id, status, expected, billed, difference, currency, original_difference from parcel_audit"
OPEN = {
    **{"SURCHARGE": ("EUR", 90, 99), "LINE_WAITS": ("EUR", 100, 110), "FEED_IN_USD": ("EUR", 50, 55)},
    **{"FEED_OF_ONE_CURRENCY": ("GBP", 30, Decimal("39.9999")), "RELEASED": ("EUR", 70, 77)},
}


def billed_in_currencies(site):
    site.configure('currency = "USD"\n[reconciliation]\ntolerance = 0\ntolerance_ratio = 0\n')
    costs = [(case, "P", cost) for case, (cost, *_) in PARCELS.items() if cost]
    costs += [(case, number, cost) for case, (day, _) in DAYS.items() for number, cost in enumerate(day)]
    events = "".join(f"{case}-{number},delivered,{SHIPPED} 12:00,{case},{cost}\n" for case, number, cost in costs)
    lines = [f"{case},{case}-P,{line}\n" for case, (_, lines, _) in PARCELS.items() for line in lines]
    lines += [f"{case},,{SHIPPED},{line},D\n" for case, (_, lines) in DAYS.items() for line in lines]
    site.deliver("exchange_rates/march.csv", RATES)
    site.deliver("events/march.csv", EVENTS + events)
    site.deliver("costs/march.csv", COSTS + "".join(lines))
    assert site.run("2026-03-31").outcome == "published"


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(billed_in_currencies, tmp_path)


def audit(site):
    assert site.rows(
        "select carrier_id, shipment_id, kind, expected, billed, difference, currency, original_difference "
        "from disputes order by all"
    ) == site.rows(
        "select carrier_id, shipment_id, status, expected, billed, difference, currency, original_difference "
        "from parcel_audit where status not in ('correct', 'under_billed', 'unaudited') order by all"
    )
    assert site.rows("from parcel_audit where due_to_rate is distinct from difference") == []
    assert site.value("select sum(amount) from invoice_lines") == site.value("select sum(invoiced) from reconciliation")
    return {carrier: tuple(row) for carrier, *row in site.rows(AUDIT)}


def still_open(site):
    """In its own currency, and as booked. Nothing else is left in the books."""
    rows = site.rows(
        "select carrier_id, currency, sum(original_amount) as own, sum(amount) as booked "
        "from finance.foreign_accruals group by all having own != 0 or booked != 0"
    )
    left = """
        select carrier_id, sum(amount) from (
            select carrier_id, fact_cost - settled as amount from reconciliation
            union all select carrier_id, realized from finance.foreign_accruals
        ) group by 1 having sum(amount) != 0
    """
    assert dict(site.rows(left)) == {carrier: booked for carrier, *_, booked in rows}
    return {carrier: tuple(row) for carrier, *row in rows}


def test_a_parcel_is_audited_in_the_currency_that_its_cost_and_its_bill_share(site):
    assert audit(site) == {case: outcome for case, (*_, outcome) in PARCELS.items()}
    broken = {carrier for (carrier,) in site.rows("select carrier_id from breaks")}
    assert broken == {"OVER", "TWICE", "BILLED_IN_USD", "NO_FACT"}


def test_a_moving_rate_is_no_variance_and_leaves_nothing_accrued(site):
    assert still_open(site) == OPEN
    variances = "select carrier_id, sum(invoiced - settled) as variance from reconciliation group by 1"
    assert dict(site.rows(f"{variances} having variance != 0")) == {
        **{"OVER": 12, "UNDER": -12, "TWICE": 125, "BILLED_IN_USD": 5, "BILLED_IN_GBP": -5, "CREDIT_WAITS": 12},
        **{"NO_COST": 120, "NO_FACT": 120, "NO_FACT_CREDITED": -10, "COST_WAITS": 500},
    }


def test_a_line_without_a_rate_is_kept_and_listed(site):
    assert site.rows("select currency, original_amount from invoice_lines where amount is null order by 2") == [
        *[("EUR", -10), ("EUR", 150)]
    ]
    assert site.rows(
        "select carrier_id, event_date::text, first_parcel_day::text from finance.unconverted_lines order by 1"
    ) == [("CREDIT_WAITS", NO_RATE, SHIPPED), ("LINE_WAITS", NO_RATE, SHIPPED)]


def test_only_the_lines_that_a_rate_covers_are_matched_again_as_it_comes_and_goes(site):
    before = audit(site)
    site.deliver("exchange_rates/late.csv", f"date,currency,rate\n{NO_RATE},EUR,1.4\n")
    site.run("2026-04-01")
    with site.private() as warehouse:
        touched = warehouse.column("select match_key from analytics.int_touched_shipments order by 1")
    assert touched == ["CREDIT_WAITSP", "LINE_WAITSP"]
    assert audit(site) == before | {
        "LINE_WAITS": ("over_billed", 140, 210, 70, "EUR", 50),
        "CREDIT_WAITS": ("correct", 106, 106, 0, "EUR", 0),
    }
    assert "LINE_WAITS" not in still_open(site) and site.rows("from finance.unconverted_lines") == []

    site.withdraw("2026-04-02", "exchange_rates/late.csv")
    assert (audit(site), still_open(site)) == (before, OPEN)


def test_a_release_follows_a_corrected_rate_and_takes_no_later_cost(site):
    resolve(site, "2026-04-20", carrier="RELEASED", release=True)
    resolve(site, "2026-04-20", carrier="SURCHARGE", release=True)
    site.deliver("exchange_rates/mended.csv", f"date,currency,rate\n{SHIPPED},EUR,1.15\n")
    site.deliver("events/late.csv", f"{EVENTS}NEW,delivered,{SHIPPED} 12:00,SURCHARGE,20,EUR\n")
    site.run("2026-04-21")
    assert still_open(site) == {
        **{"SURCHARGE": ("EUR", 20, 23), "LINE_WAITS": ("EUR", 100, 115)},
        **{"FEED_IN_USD": ("EUR", Decimal("52.1739"), 60), "FEED_OF_ONE_CURRENCY": OPEN["FEED_OF_ONE_CURRENCY"]},
    }
    assert audit(site)["SAME"] == PARCELS["SAME"][-1]


def test_an_invoice_comes_again_only_in_its_own_currency_and_the_stake_is_in_that(site):
    site.deliver("costs/again/1.csv", f"{COSTS}A,A1,{CHARGE}\nA,A2,{CHARGE}\n")
    site.deliver("costs/again/2.csv", f"{COSTS}A,A1,{CHARGE}\n")
    site.deliver("costs/again/3.csv", f"{COSTS}A,A1,{BILLED},100,GBP,I1\n")
    land_bills(site, "2026-04-01")
    [(paths, text)] = site.rows("select paths, text from questions")
    assert paths == ["costs/again/2.csv"]
    assert "lacks 100.00 EUR for A2" in text and text.endswith("At stake: 100.00 EUR.")
    assert site.rows("select currency, amount from invoice_lines where carrier_id = 'A' order by 1") == [
        *[("EUR", 120), ("GBP", 150)]
    ]


def test_a_line_belongs_to_the_parcel_with_its_invoices_number_unless_its_own_has_one(home):
    def scans(name, *rows):
        home.deliver(f"events/{name}.csv", EVENTS + "".join(f"{row[0]},d1,{SHIPPED} 12:00,{row[1]},\n" for row in rows))

    def billed():
        found = home.rows("select shipment_id, billed, status from parcel_audit")
        disputed = {(key, amount, kind) for key, amount, kind in found if kind != "correct"}
        assert set(home.rows("select shipment_id, billed, kind from disputes")) == disputed
        return {key: (amount, kind) for key, amount, kind in found}

    invoices = [("LTL", f"PRO{n}", "", [(f"BOL{n}", SHIPPED, 500, "400")]) for n in (1, 2, 3, 4)]
    invoices.append(("LTL", "PRO5", "", [(None, SHIPPED, 500, "400")]))
    home.deliver("costs/210.edi", x12_file(*invoices))
    scans("first", ("PRO1", "LTL,500"), ("PRO3", "LTL,450"), ("PRO4", "OTHER,500"), ("PRO5", "LTL,500"))
    home.run("2026-03-20")
    right, unknown = (500, "correct"), (500, "not_shipped")
    first = {"PRO1": right, "BOL2": unknown, "PRO3": (500, "over_billed"), "BOL4": unknown, "PRO5": right}
    assert billed() == first

    scans("second", ("PRO2", "LTL,500"), ("BOL3", "LTL,500"))
    home.run("2026-03-21")
    assert billed() == {"PRO1": right, "PRO2": right, "BOL3": right, "BOL4": unknown, "PRO5": right}
    assert home.rows("select accrued, invoiced from reconciliation where carrier_id = 'LTL'") == [(450, 2500)]
