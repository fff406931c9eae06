"""The plain-Python model, against results worked out by hand."""

from collections import Counter
from datetime import date, datetime
from decimal import Decimal

from support.oracle import Oracle
from support.oracle_rules import BEGINNING, BLANK_MEMBER, END
from waybill.trials.synthetic.histories import (
    CarrierRow,
    CloseMonth,
    EventRow,
    File,
    History,
    Night,
    Pause,
    Rerun,
    Restore,
    Resume,
    Withdraw,
)

S1 = ("S1", "delivered")
S2 = ("S2", "delivered")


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


def revenues(oracle):
    return [fact.revenue for fact in sorted(oracle.facts(), key=lambda fact: fact.event_timestamp)]


def fates(oracle):
    return Counter(fate for *_, fate in oracle.fates().elements())


def causes(oracle):
    return {key: cause for _, key, _, _, cause in oracle.changes(oracle.version)}


def ranges(oracle):
    members = sorted(oracle.dim_carrier() - {BLANK_MEMBER}, key=lambda member: member.effective_start)
    return [(member.carrier_name, member.effective_start, member.effective_end) for member in members]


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


def test_a_void_beats_older_rows_that_come_later_and_a_return_is_a_correction():
    oracle = play(
        night("03-02 01:00", "events/1.csv", event()),
        night("03-03 01:00", "events/2.csv", event(is_void=True)),
        night("03-04 01:00", "events/3.csv", event(updated_at=at("03-02 12:00"))),
    )
    assert (oracle.version, causes(oracle), oracle.dim_carrier()) == (2, {S1: "void"}, {BLANK_MEMBER})
    oracle.apply(night("03-05 01:00", "events/4.csv", event(revenue="11")))
    assert causes(oracle) == {S1: "correction"}
    assert only(oracle.published_facts()).restated_at == at("03-05 01:00")


def test_a_resent_row_waits_until_its_source_says_whether_it_undoes_its_correction():
    steps = (
        night("03-02 01:00", "events/acme/1.csv", event()),
        night("03-03 01:00", "events/acme/2.csv", event(revenue="11")),
        night("03-04 01:00", "events/acme/copy.csv", event()),
        night("03-05 01:00", "events/acme/3.csv", event(), event("S2", revenue="5")),
    )
    assert (revenues(play(*steps)), play(*steps).questions()) == ([11], {("resent_rows", "events/acme/3.csv")})
    for answer, expected in ((True, [5, 11]), (False, [5, 10])):
        assert sorted(revenues(play(*steps, sources={"acme": {"ignore_resent_rows": answer}}))) == expected


def test_a_blank_erases_no_amount_above_a_void_and_a_carrier_keeps_its_first_spelling():
    rows = event(carrier_id="Acme", carrier_cost=Decimal(7)), event(is_void=True), event(revenue="11")
    oracle = play(night("03-02", "events/1.csv", rows[0]), night("03-03", "events/2.csv", EventRow(hub_id="H")))
    assert only(oracle.facts())[4:9] == ("Acme", BEGINNING, "H", 10, 7)
    oracle.apply(night("03-04", "events/3.csv", *rows[1:]))
    assert only(oracle.facts())[4:9] == ("Acme", BEGINNING, None, 11, None)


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


def test_a_stamp_on_the_edge_of_the_hold_back_counts_a_second_later():
    oracle = play(night("03-02 01:00", "carriers/1.csv", CarrierRow(_fivetran_synced=at("03-02 00:00"))))
    assert (oracle.version, ranges(oracle)) == (0, [])
    oracle.apply(Rerun(at("03-02 01:00:01")))
    assert (oracle.version, ranges(oracle)) == (1, [("Acme", BEGINNING, END)])


def test_a_back_dated_record_re_keys_only_the_facts_that_it_covers():
    records = [
        CarrierRow(carrier_name=name, effective_start=at(start))
        for name, start in (("New", "03-01 12:00"), ("Old", "01-01"), ("New", "03-02"))
    ]
    oracle = play(
        night("03-02 01:00", "events/1.csv", event(), event("S2", "03-01 11:59:59")),
        night("03-03 01:00", "carriers/1.csv", *records),
    )
    assert ranges(oracle) == [("Old", BEGINNING, at("03-01 12:00")), ("New", at("03-01 12:00"), END)]
    assert causes(oracle) == {S1: "carrier_change"}


def test_content_that_changes_under_one_stamp_stands_at_its_landing_time():
    a, b = (CarrierRow(carrier_name=name, _fivetran_synced=at("02-01")) for name in "AB")
    oracle = play(
        night("03-02", "carriers/all.csv", b, a),
        night("03-03", "carriers/all.csv", b),
        night("03-04", "carriers/copy.csv", b),
        night("03-05", "carriers/all.csv", b, a),
    )
    assert ranges(oracle) == [("A", BEGINNING, at("03-03")), ("B", at("03-03"), at("03-05")), ("A", at("03-05"), END)]


def test_a_pause_publishes_only_the_net_difference():
    oracle = play(
        night("03-02 01:00", "events/1.csv", event()),
        Pause(at("03-02 09:00")),
        night("03-03 01:00", "events/2.csv", event(revenue="11"), event("S2", "03-02 00:00"), event("S3")),
        night("03-04 01:00", "events/3.csv", event(updated_at=at("03-04")), event("S2", "03-02 00:00", "12")),
    )
    assert (oracle.version, len(oracle.published_facts()), len(oracle.facts())) == (1, 1, 3)
    oracle.apply(Resume(at("03-04 09:00")))
    assert causes(oracle) == {S2: "new", ("S3", "delivered"): "late"}


def test_withdrawing_and_restoring_are_both_withdrawals():
    oracle = play(night("03-02 01:00", "events/1.csv", event()), Withdraw(at("03-02 09:00"), "events/1.csv"))
    assert (oracle.facts(), fates(oracle), causes(oracle)) == (set(), {"withdrawn": 1}, {S1: "withdrawal"})
    oracle.apply(Restore(at("03-02 10:00"), "events/1.csv"))
    assert oracle.changes(3) == Counter([(1, S1, date(2026, 3, 1), "ACME", "withdrawal")])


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


def test_each_time_of_a_repeating_event_is_a_fact_that_only_a_row_of_that_time_corrects():
    scans = event(when="03-01 08:00", revenue="1"), event(revenue="2"), event(revenue="2")
    oracle = play(night("03-02 01:00", "events/1.csv", *scans), repeating_events=["delivered"])
    assert revenues(oracle) == [1, 2]
    oracle.apply(night("03-03 01:00", "events/2.csv", event(is_void=True), event(when="03-01 08:00:01", revenue="3")))
    assert revenues(oracle) == [1, 3]
    assert {(sign, cause) for sign, *_, cause in oracle.changes(2)} == {(-1, "void"), (1, "late")}


def test_a_row_between_two_parcels_of_an_id_makes_them_one_until_it_is_withdrawn():
    parcels = event(when="03-01 12:00", revenue="1"), event(when="03-21 12:00", revenue="2")
    oracle = play(night("03-22", "events/1.csv", *parcels), id_reuse_days=10)
    assert revenues(oracle) == [1, 2]
    oracle.apply(night("03-23", "events/2.csv", event(when="03-11 12:00", is_void=True, updated_at=at("03-12"))))
    assert (revenues(oracle), causes(oracle)) == ([2], {S1: "correction"})
    oracle.apply(Withdraw(at("03-24"), "events/2.csv"))
    assert (revenues(oracle), causes(oracle)) == ([1, 2], {S1: "withdrawal"})


def test_a_lower_priority_loses_whatever_its_time_and_newest_first_turns_the_lines_round():
    steps = (
        night("03-02", "events/own/1.csv", event(revenue="1"), event(revenue="2")),
        night("03-03", "events/tracker/1.csv", event(revenue="3")),
    )
    assert play(*steps).questions() == {("line_order", "events/own/1.csv")}
    for priority, newest_first, revenue in ((0, False, 3), (1, False, 2), (1, True, 1)):
        assert revenues(play(*steps, sources={"own": {"priority": priority, "newest_first": newest_first}})) == [
            revenue
        ]
