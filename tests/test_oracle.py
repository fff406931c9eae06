"""The plain-Python model, against results worked out by hand. The random histories hold the rest against Waybill."""

from collections import Counter
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

from support.oracle import Oracle
from waybill.trials.synthetic.histories import (
    ChargeRow,
    CloseMonth,
    CostRow,
    EventRow,
    File,
    History,
    Night,
    PeriodRow,
    PriceRow,
    RateRow,
    ZoneRow,
)

S1 = ("S1", "delivered")


def at(text):
    return datetime.fromisoformat(f"2026-{text}")


def event(shipment="S1", when="03-01 12:00", revenue="10", **fields):
    return EventRow(shipment, event_timestamp=at(when), revenue=Decimal(revenue), **fields)


def night(now, path, *rows):
    return Night(at(now), (File(path, rows),))


def play(*steps, **settings):
    oracle = Oracle(History(settings=settings))
    for step in steps:
        oracle.apply(step)
    return oracle


def only(facts, key=S1):
    [fact] = [fact for fact in facts if fact[:2] == key]
    return fact


def fates(oracle):
    return Counter(fate for *_, fate in oracle.fates().elements())


def causes(oracle):
    return {key: cause for _, key, _, _, cause in oracle.changes(oracle.version)}


def test_the_winner_has_the_greatest_stamp_then_the_later_path_then_the_later_line():
    stamp = at("03-01 20:00")
    files = (
        File("events/b.csv", (event(revenue="2", updated_at=stamp), event(revenue="3", updated_at=stamp))),
        File("events/a.csv", (event("S2"), event("S2"), event(revenue="1", updated_at=stamp))),
        File("events/c.csv", (event(revenue="4", updated_at=at("03-01 19:00")),)),
    )
    oracle = play(Night(at("03-02 01:00"), files), sources={"events": {"file_order": "name"}})
    assert only(oracle.facts()).revenue == 3
    assert fates(oracle) == {"current": 2, "superseded": 4}


def test_dates_and_quarantine_follow_the_business_zone():
    rows = (
        event("S1", "02-28 23:00"),
        event("S2", "02-28 22:59:59"),
        event(" "),
        event("S3", "03-03 01:00", "0.00005", event_type="Picked_Up"),
        event("S4", "03-03 01:00:01"),
        event("S5", revenue="-0.00005"),
    )
    oracle = play(
        night("03-02 01:00", "events/1.csv", *rows),
        timezone="Europe/Berlin",
        start_date=date(2026, 3, 1),
        billable_events=["delivered"],
    )
    assert oracle.quarantined() == {("events/1.csv", 3), ("events/1.csv", 4), ("events/1.csv", 6)}
    assert {fact.key: (fact.event_date, fact.revenue) for fact in oracle.facts()} == {
        S1: (date(2026, 3, 1), 10),
        ("S3", "picked_up"): (date(2026, 3, 3), None),
        ("S5", "delivered"): (date(2026, 3, 1), Decimal("-0.0001")),
    }


def test_changes_to_a_closed_month_and_those_before_it_go_to_the_first_open_one():
    oracle = play(
        night("03-01 01:00", "events/1.csv", event("S1", "02-28 12:00")),
        CloseMonth(at("03-05"), "2026-02"),
        night("04-02", "events/2.csv", event("S1", "03-01 12:00", carrier_id="B"), event("S2", "01-20", "7")),
        shipment_ids="global",
    )
    assert oracle.ledger() == {
        ("2026-02", date(2026, 2, 28), "ACME", False): (10, 0),
        ("2026-03", date(2026, 2, 28), "ACME", True): (-10, 0),
        ("2026-03", date(2026, 3, 1), "B", False): (10, 0),
        ("2026-03", date(2026, 1, 20), "ACME", True): (7, 0),
    }


def test_a_price_follows_zone_band_volume_steps_and_charges_and_a_new_fuel_week_restates_only_its_own():
    band = PriceRow("ACME", None, None, "2", Decimal("0.5"), Decimal(4), volume_divisor=Decimal(5000))
    last = replace(band, up_to_weight=Decimal(1), price=Decimal(6), step_weight=Decimal("0.5"), step_price=Decimal(1))
    fuel = ChargeRow("ACME", None, 2, "FUEL", "percent", Decimal("12.5"))
    parcel = EventRow(to_postcode="20999", weight_kg=Decimal("0.5"))
    parcels = (
        replace(parcel, shipment_id="edge"),
        replace(parcel, shipment_id="bulky", volume_cm3=Decimal(7501), event_timestamp=at("02-20")),
        replace(parcel, shipment_id="far", to_postcode="21000"),
        replace(parcel, shipment_id="weightless", weight_kg=Decimal(0)),
    )
    files = (
        File("events/1.csv", parcels),
        File("tariffs/prices/1.csv", (band, last)),
        File("tariffs/zones/1.csv", (ZoneRow("ACME", None, None, None, "200", "209", "2"),)),
        File("tariffs/charges/1.csv", (fuel, ChargeRow("acme", None, 1, "FLOOR", "minimum", Decimal(5)))),
    )
    oracle = play(Night(at("03-02"), files), rating={"event": "delivered"})
    costs = {fact.shipment_id: fact.carrier_cost for fact in oracle.facts()}
    assert costs == {"edge": Decimal("5.63"), "bulky": 9, "far": None, "weightless": None}
    oracle.apply(night("03-03", "tariffs/charges/2.csv", replace(fuel, valid_from=date(2026, 3, 1), value=Decimal(20))))
    assert causes(oracle) == {("edge", "delivered"): "reference_change"}


def test_an_accrual_in_euros_is_revalued_at_its_periods_end_and_its_bill_leaves_nothing():
    rates = {"03-13": "1.1476", "03-31": "1.1498", "04-01": "2", "04-07": "1.1557"}
    periods = PeriodRow("P9", date(2026, 3, 2), date(2026, 3, 31)), PeriodRow("P10", date(2026, 4, 1), date(2026, 5, 2))
    oracle = play(
        night("04-02", "calendar/1.csv", *periods),
        night("04-02", "exchange_rates/1.csv", *(RateRow(at(day).date(), "EUR", Decimal(rates[day])) for day in rates)),
        night(
            "04-02", "events/1.csv", EventRow(event_timestamp=at("03-14"), carrier_cost=Decimal(1000), currency="EUR")
        ),
        CloseMonth(at("04-03"), "P9"),
        night("04-08", "costs/1.csv", CostRow("ACME", date(2026, 4, 7), Decimal(1020), "S1", "I1", "FRT", "EUR")),
        start_date=date(2026, 3, 2),
    )
    assert oracle.accruals(date(2026, 4, 8)) == {
        ("P9", "ACME"): tuple(map(Decimal, ("0", "1147.60", "0", "0", "2.20", "1149.80"))),
        ("P10", "ACME"): tuple(map(Decimal, ("1149.80", "0", "1178.814", "23.114", "5.90", "0"))),
    }
