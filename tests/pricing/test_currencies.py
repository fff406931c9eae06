"""Amounts in other currencies than the home's."""

import random
from datetime import date
from decimal import Decimal
from fractions import Fraction

import duckdb
import pytest

from support.tariffs import events, parcel, table
from waybill.transform import dbt_runner

RATES = """
    date,currency,rate
    2026-03-02,EUR,1.1476
    2026-03-03,EUR,1.2
    2026-03-02,GBP,1.5
    2026-03-02,JPY,0.006312345678
"""
FACTS = "select shipment_id, currency, original_revenue, revenue, cost_currency, original_carrier_cost, carrier_cost "


def to_four_places(fraction):
    units = int(abs(fraction) * 10_000 + Fraction(1, 2))
    return Decimal(f"{'-' * (fraction < 0)}{units}e-4")


def in_four_currencies(site):
    site.deliver("exchange_rates/march.csv", table(RATES))
    site.deliver(
        "events/0302.csv",
        events(
            parcel("home", revenue=10, carrier_cost=8, currency="USD"),
            parcel("euros", revenue=1000, carrier_cost="-0.125", currency="EUR"),
            parcel("yen", revenue=1_500_000, currency="JPY"),
            parcel("no_rate", revenue=5, currency="CHF"),
            parcel("nothing", revenue=0, currency="SEK"),
            parcel("two_rows", revenue=10, currency="EUR"),
            parcel("moved", revenue=10, currency="EUR"),
            parcel("relabelled", revenue=10, currency="EUR"),
        ),
    )
    site.run("2026-03-03")
    site.deliver(
        "events/0303.csv",
        events(
            parcel("two_rows", carrier_cost=4, currency="GBP"),
            parcel("moved", day="2026-03-03"),
            parcel("relabelled", revenue=10, currency="GBP"),
        ),
    )
    assert site.run("2026-03-04").outcome == "published"


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(in_four_currencies, tmp_path)


def test_each_amount_is_converted_in_its_own_rows_currency_on_the_facts_date(site):
    assert site.rows(f"{FACTS} from fct_shipments order by all") == [
        ("euros", "EUR", 1000, Decimal("1147.6"), "EUR", Decimal("-0.125"), Decimal("-0.1435")),
        ("home", "USD", 10, 10, "USD", 8, 8),
        ("moved", "EUR", 10, 12, "EUR", None, None),
        ("no_rate", "CHF", 5, None, "CHF", None, None),
        ("nothing", "USD", 0, 0, "USD", None, None),
        ("relabelled", "GBP", 10, 15, "GBP", None, None),
        ("two_rows", "EUR", 10, Decimal("11.476"), "GBP", 4, 6),
        ("yen", "JPY", 1_500_000, Decimal("9468.5185"), "JPY", None, None),
    ]
    assert site.rows("select distinct cause from changes where version = 2") == [("correction",)]
    assert site.rows(
        "select distinct event_date, detail from check_results where check_name = 'missing_rates' and not passed"
    ) == [
        (
            date(2026, 3, 2),
            "CHF has no rate for that date or the seven days before, so the totals lack 1 amount, "
            "such as that of no_rate",
        )
    ]


def test_a_question_compares_amounts_in_their_own_currencies(site):
    site.deliver(
        "events/a.csv",
        events(
            parcel("A", revenue=10, currency="EUR"),
            parcel("A", day="2026-03-03", event_type="delivered", revenue=10, currency="EUR"),
        ),
    )
    site.deliver("events/b.csv", events(parcel("B", revenue=7, currency="EUR"), parcel("B", revenue=7, currency="GBP")))
    site.deliver(
        "events/c.csv",
        events(parcel("C", revenue=10, currency="GBP"), parcel("C", event_type="delivered", revenue=15)),
    )
    site.run("2026-03-05")
    asked = {kind: (paths, text) for kind, paths, text in site.rows("select kind, paths, text from questions")}
    assert {kind: paths for kind, (paths, _) in asked.items()} == {
        "billable_events": ["events/a.csv"],
        "line_order": ["events/b.csv"],
    }
    assert "At stake: 10.00 EUR." in asked["billable_events"][1]
    assert "7.00 GBP on shipped, and 7.00 EUR on shipped" in asked["line_order"][1]


def test_a_home_without_tariffs_or_foreign_money_builds_nothing_for_them(home):
    home.deliver("events/a.csv", events(parcel("A", revenue=1, currency="USD")))
    home.run("2026-03-03")
    with home.private() as private:
        built = private.tables("analytics") | private.tables("analytics_checks")
    assert "int_recount" in built
    assert not built & {
        "int_pending_spans",
        "int_reference_readings",
        "int_exchange_rates",
        "int_quotes",
        "missing_rates",
    }


def test_a_conversion_is_exact_for_any_size_and_sign(home, parsed_project):
    template = "{{ times_ratio('amount', 'rate', 'per', 9) }}"
    expression = dbt_runner.render(home.home, parsed_project, template, {})
    chance = random.Random(1)

    def number(places, most_digits):
        return Decimal(chance.randrange(1, 10 ** chance.randint(1, most_digits))).scaleb(-places)

    cases = [(number(4, 18) * chance.choice((1, -1)), number(9, 18), number(9, 18)) for _ in range(3000)]
    halves = (Decimal(amount) for amount in ("0.0001", "-0.0003", "99999999999999.9999", "-10000000000.0001"))
    cases += [(amount, Decimal(1), Decimal(2)) for amount in halves]
    cases = [case for case in cases if abs(case[0] * case[1] / case[2]) < 10**25]
    columns = (f"unnest(?)::decimal(38, {n}) as {name}" for name, n in (("amount", 4), ("rate", 9), ("per", 9)))
    found = duckdb.execute(
        f"select {expression} from (select {', '.join(columns)})",
        [[f"{value:f}" for value in column] for column in zip(*cases, strict=True)],
    ).fetchall()
    assert found == [(to_four_places(Fraction(a) * Fraction(r) / Fraction(p)),) for a, r, p in cases]
