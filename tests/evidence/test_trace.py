from collections import Counter

import pytest

from support.evidence import ODD_ID, command, contents
from support.homes import delivered
from waybill.core.errors import WaybillError
from waybill.evidence.tracing import trace
from waybill.warehouse.writer import writer_lock

pytestmark = pytest.mark.slow


def count_fates(site):
    return Counter(dict(site.rows("select fate, count(*) from event_fates group by fate")))


def fates(site, shipment_id):
    return [(row.path[-8:], row.line, row.fate, row.published_fate) for row in trace(site.home, shipment_id).rows]


def test_each_row_has_its_fate_now_and_in_the_published_version(week):
    assert fates(week, "S1") == [
        ("0301.csv", 3, "current", "superseded"),
        ("0302.csv", 6, "withdrawn", "current"),
        ("0301.csv", 9, "quarantined", "quarantined"),
        ("0301.csv", 2, "current", "superseded"),
        ("0302.csv", 2, "withdrawn", "current"),
    ]
    assert fates(week, "S3") == [("0301.csv", 5, "current", "superseded"), ("0302.csv", 4, "withdrawn", "void")]
    assert fates(week, "S4") == [("0301.csv", 6, "superseded", "current"), ("0305.csv", 2, "current", None)]
    assert fates(week, "B1") == [("0301.csv", 2, "withdrawn", "withdrawn")]
    assert fates(week, f" {ODD_ID} ") == [("0301.csv", 8, "current", "current")]


def test_the_fates_add_up_to_the_rows_delivered(week):
    counts = count_fates(week)
    assert counts == {"current": 7, "superseded": 1, "withdrawn": 6, "quarantined": 1}
    assert counts.total() == week.value("select sum(rows_read) from deliveries where feed = 'events'")


def test_it_shows_what_waits_the_cost_lines_and_the_published_changes(week):
    assert "44.00 24.00 not yet published\n" in command(week, "trace", "S4")
    shown = command(week, "trace", "S1")
    assert "12.50 6.00 not yet published; version 3 has it as current" in shown
    assert "EUR" in shown
    assert "I1 superseded costs/first.csv:3 2026-03-01 ACME 1.00" in shown
    assert "I1 current costs/second.csv:2 2026-03-01 ACME 6.00" in shown
    assert "2 correction delivered events/acme/0301.csv:2 -> events/acme/0302.csv:2 revenue 10.00 -> 12.50" in shown


def test_an_unknown_shipment_is_an_error_that_offers_near_ids(week):
    with pytest.raises(WaybillError, match=r"Did you mean S1\?"):
        trace(week.home, "s1")
    with pytest.raises(WaybillError, match="refused file"):
        trace(week.home, "%")


def test_it_does_not_wait_for_a_load_and_changes_nothing(week):
    before = contents(week)
    with writer_lock(week.home):
        assert "5 delivered rows" in command(week, "trace", "S1")
    assert contents(week) == before


def test_a_file_read_twice_has_one_fate_a_row_and_a_resent_row_loses(home):
    sources = '[sources.acme]\nignore_resent_rows = true\nid_prefix = "A-"\n'
    home.configure(sources)
    for name, revenue in (("0001", 10), ("0002", 12), ("0003", 10)):
        rows = f"S1,delivered,2026-03-01 10:00,ACME,{revenue}\nX{name},delivered,2026-03-01 10:00,ACME,1\n"
        home.deliver(f"events/acme/{name}.csv", f"shipment_id,event_type,event_timestamp,carrier_id,revenue\n{rows}")
    home.deliver("events/other.csv", [delivered("V1", "2026-03-01 10:00", is_void=True)])
    home.run("2026-03-02")
    home.configure(f'timezone = "Asia/Tokyo"\n{sources}')
    home.run("2026-03-03")

    assert home.value("select count(*) from raw.reading_states where path like '%0001.csv'") == 2
    assert [row[2:] for row in fates(home, "A-S1")] == [
        (fate, fate) for fate in ("superseded", "current", "superseded")
    ]
    assert count_fates(home) == {"current": 4, "superseded": 2, "void": 1}
    assert "No version has had a row of it." in command(home, "trace", "V1")
    with pytest.raises(WaybillError, match="Did you mean A-S1"):
        trace(home.home, "S1")
