"""Tariffs and rates that come late, are corrected and are withdrawn."""

from datetime import date
from decimal import Decimal

import pytest

from support.tariffs import RATING, amounts, costs, events, parcel, restated, table
from waybill.transform import standing
from waybill.warehouse.reader import read_record

pytestmark = pytest.mark.slow

PRICES = "carrier_id,valid_from,service,up_to_weight,price,currency\n"
FUEL = "carrier_id,valid_from,position,charge_code,kind,value\n"
RATES = "date,currency,rate\n"


def warnings(site, name):
    with read_record(site.home) as record:
        found = standing.warnings(record, site.home.settings())
    return sorted(str(failure.event_date) for result in found if result.name == name for failure in result.failures)


def rows_read_again(site):
    with site.private() as private:
        return private.value("select sum(delivered) from analytics.int_recount")


def three_weeks(site):
    """In New York, so that a week's edge is not UTC's."""
    site.configure(f'timezone = "America/New_York"\n{RATING}')
    site.deliver("tariffs/prices/2026.csv", f"{PRICES}ACME,,,5,10,\nEURO,,,5,10,EUR\n")
    site.deliver(
        "tariffs/charges/fuel.csv", FUEL + "".join(f"ACME,2026-03-{d:02},1,FUEL,percent,10\n" for d in (2, 16))
    )
    site.deliver("exchange_rates/0302.csv", f"{RATES}2026-03-02,EUR,1.1\n")
    site.deliver(
        "events/march.csv",
        events(
            parcel("before", 1, event_timestamp="2026-03-09T03:59:59Z"),
            parcel("first", 1, event_timestamp="2026-03-09T04:00:00Z"),
            parcel("last", 1, event_timestamp="2026-03-16T03:59:59Z"),
            parcel("after", 1, event_timestamp="2026-03-16T04:00:00Z"),
            parcel("first", 1, "2026-03-10", event_type="delivered"),
            parcel("own", 1, "2026-03-10", carrier_cost=7),
            parcel("heavy", 9, "2026-03-17"),
            parcel("seven_days", 1, "2026-03-09", carrier_id="EURO"),
            parcel("eight_days", 1, "2026-03-10", carrier_id="EURO"),
        ),
    )
    site.run("2026-03-19")


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(three_weeks, tmp_path)


def test_a_fuel_week_reads_and_restates_only_that_weeks_parcels_and_can_be_withdrawn(site):
    before = amounts(
        before="11", first="11", last="11", after="11", own="7", heavy=None, seven_days="11", eight_days=None
    )
    assert costs(site) == before

    site.deliver("tariffs/charges/0309.csv", f"{FUEL}ACME,2026-03-09,1,FUEL,percent,20\n")
    site.run("2026-03-20")
    assert costs(site) == before | amounts(first="12", last="12")
    assert restated(site) == dict.fromkeys(("first", "last"), ("reference_change", "tariffs/charges/0309.csv"))
    assert rows_read_again(site) == 3
    # Their days were not read, and their findings stand.
    assert (warnings(site, "unrated_parcels"), warnings(site, "missing_rates")) == (["2026-03-17"], ["2026-03-10"])

    site.withdraw("2026-03-21", "tariffs/charges/0309.csv")
    assert costs(site) == before
    assert restated(site) == dict.fromkeys(("first", "last"), ("reference_change", "tariffs/charges/0309.csv"))
    fuel = "select list(cast(value as integer) order by valid_from) from tariff_charges"
    assert [site.value(fuel, version=version) for version in (1, 2, 3)] == [[10, 10], [10, 20, 10], [10, 10]]


def test_a_late_rate_and_a_corrected_price_list_end_their_findings(site):
    site.deliver("exchange_rates/0310.csv", f"{RATES}2026-03-02,EUR,1.1\n2026-03-10,EUR,1.2\n")
    site.deliver("tariffs/prices/again.csv", f"{PRICES}ACME,,,5,10,\nACME,,,10,20,\n")
    site.deliver("events/more.csv", events(parcel("after", 6, event_timestamp="2026-03-16T04:00:00Z")))
    site.run("2026-03-20")
    assert restated(site) == {
        "eight_days": ("reference_change", "exchange_rates/0310.csv"),
        "heavy": ("reference_change", "tariffs/prices/again.csv"),
        "after": ("correction", "events/more.csv"),
    }
    assert amounts(eight_days="12", heavy="22", after="22").items() <= costs(site).items()
    assert warnings(site, "unrated_parcels") == warnings(site, "missing_rates") == []


def test_a_file_of_rates_that_repeats_history_restates_only_what_it_changes(site):
    history = f"{RATES}2026-03-02,EUR,1.1\n2026-03-10,EUR,1.2\n"
    site.deliver("exchange_rates/0310.csv", history)
    site.run("2026-03-20")
    site.deliver("exchange_rates/0320.csv", f"{history}2026-03-20,EUR,1.3\n")
    assert site.run("2026-03-21").version == 3
    assert restated(site) == {} and not rows_read_again(site)

    # The file that it had wholly replaced counts again.
    site.withdraw("2026-03-22", "exchange_rates/0320.csv")
    assert restated(site) == {}
    assert site.value("select max(rate_date) from exchange_rates_by_day") == date(2026, 3, 10)
    site.withdraw("2026-03-23", "exchange_rates/0310.csv")
    assert restated(site) == {"eight_days": ("reference_change", "exchange_rates/0310.csv")}
    assert costs(site)["eight_days"] is None and warnings(site, "missing_rates") == ["2026-03-10"]


def test_changed_settings_restate_the_prices_that_they_decide(site):
    settings = site.home.settings_file.read_text()
    site.deliver("tariffs/prices/other.csv", f"{PRICES}ACME_US,2026-03-16,,10,30,\n")
    site.run("2026-03-20")
    site.configure(f'carrier_aliases = {{ACME_US = "ACME"}}\n{settings}')
    site.run("2026-03-21")
    assert {name: (cause, costs(site)[name]) for name, (cause, _) in restated(site).items()} == dict.fromkeys(
        ("after", "heavy"), ("rebuild", 33)
    )

    site.configure(settings.replace('weight = "kg"', 'weight = "cm3"'))
    site.run("2026-03-22")
    assert {name for name, cost in costs(site, "original_carrier_cost").items() if cost} == {"own"}
    assert len(warnings(site, "unrated_parcels")) == 7

    site.configure(settings.partition("[rating]")[0])
    site.run("2026-03-23")
    assert warnings(site, "unrated_parcels") == []


def test_costs_on_another_event_type_beside_a_tariff_wait_for_an_answer(site):
    site.deliver(
        "events/costs.csv",
        events(
            parcel("first", day="2026-03-10", event_type="delivered", carrier_cost=11),
            parcel(
                "seven_days", day="2026-03-09", event_type="delivered", carrier_id="EURO", carrier_cost=3, revenue=9
            ),
        ),
    )
    site.run("2026-03-20")
    assert site.questions() == ["costed_twice"] * 2 and site.version == 1
    text = site.value("select text from questions order by question_id limit 1")
    assert "events/costs.csv, line 2: first costs 11.00 USD on delivered" in text and "At stake: 11.00 USD" in text

    site.configure(site.home.settings_file.read_text() + 'cost_from = {euro = "stated"}\n')
    site.answer("2026-03-21", "costed_twice", "tariff")
    assert site.questions() == []
    assert site.rows(
        "select shipment_id, event_type, revenue, carrier_cost from fct_shipments "
        "where shipment_id in ('first', 'seven_days') order by all"
    ) == [
        ("first", "delivered", None, None),
        ("first", "shipped", None, 11),
        ("seven_days", "delivered", 9, 3),
        ("seven_days", "shipped", None, None),
    ]
    assert warnings(site, "unrated_parcels") == ["2026-03-17"]


def test_a_tariff_never_doubles_costs_that_were_published_before_it(home):
    settings, rating = RATING.split("[rating]")
    settings = f'billable_events = ["delivered"]\n{settings}'
    home.configure(settings)
    rows = [parcel(name, 1, carrier_id=name) for name in "ABC"]
    rows += [parcel(name, carrier_id=name, event_type="delivered", carrier_cost=8) for name in "AB"]
    home.deliver("events/a.csv", events(*rows))
    home.deliver("tariffs/prices/a.csv", f"{PRICES}A,,,5,10,\nC,,,5,10,\n")
    home.run("2026-03-03")

    home.configure(f"{settings}[rating]{rating}")
    home.deliver("tariffs/prices/b.csv", f"{PRICES}B,,,5,10,\n")
    home.run("2026-03-04")
    assert home.rows("select paths from questions where status = 'open'") == [(["tariffs/prices/b.csv"],)]
    # C's tariff counts, though billable_events doesn't name the event that it prices.
    assert costs(home) == amounts(A=None, B=None, C="10")
    [detail] = home.rows(
        "select distinct detail from check_results where check_name = 'unrated_parcels' and not passed"
    )
    assert "such as A" in detail[0] and "[rating.cost_from]" in detail[0]

    home.answer("2026-03-05", "costed_twice", "both")
    assert home.value("select sum(carrier_cost) from fct_shipments where carrier_id = 'B'") == 18


def test_each_batch_finds_its_own_prices(home):
    home.configure(f"{RATING}[warehouse]\nmemory_limit_mb = 512\n")
    home.deliver("tariffs/prices/a.csv", table("carrier_id,zone,up_to_weight,price\nACME,2,1,10\nACME,2,2,20"))
    home.deliver("tariffs/zones/a.csv", "carrier_id,destination_from,destination_to,zone\nACME,1,1,2\n")
    for name, weights in (("a", (1, 1)), ("b", (1, 2))):
        home.deliver(
            f"events/{name}.csv", events(*(parcel(f"{name}{n}", kg, postcode=1) for n, kg in enumerate(weights)))
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("waybill.warehouse.scope.ROWS_PER_MB", Decimal(1) / 512)
        home.run("2026-03-03")
    assert costs(home) == amounts(a0="10", a1="10", b0="10", b1="20")
    with home.private() as private:
        assert private.value("select count(*) from analytics.int_quotes") == 3
