"""Sign-off, close and the ledger. Berlin's March ends at 22:00 UTC on the 31st."""

import pytest

from support.books import (
    accruals,
    assert_ledger_sums_to_the_fact,
    bill,
    close,
    cost_file,
    ledger,
    resolve,
    signoff,
    wait_until,
)
from support.homes import delivered, moment
from waybill import finance
from waybill.core.errors import UsageError, WaybillError
from waybill.finance import books
from waybill.finance.statement import files_for
from waybill.operations import pipeline

AT_FIRST = {("2026-02", False): (1000, 500), ("2026-03", False): (3000, 1500)}


def march(site):
    site.configure('timezone = "Europe/Berlin"\n')
    site.night(
        "2026-03-31 20:00",
        [
            delivered("FEB", "2026-02-27 12:00", carrier="GONE", revenue=1000, cost=500),
            *(delivered(f"S{day}", f"2026-03-{day} 12:00", revenue=1000, cost=500) for day in (29, 30, 31)),
        ],
    )


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(march, tmp_path)


def straggler(name, day="2026-03-30"):
    return delivered(name, f"{day} 12:00", revenue=10, cost=5)


@pytest.mark.slow
def test_a_signed_month_stands_still_until_it_is_signed_again_and_a_closed_one_for_good(site):
    signoff(site, "2026-04-02", "2026-03")
    site.deliver("events/first.csv", [straggler("L1"), straggler("L2", "2026-02-27"), straggler("A", "2026-04-02")])
    with site.session("2026-04-03") as writer:
        pipeline.load(writer)
        assert finance.summary_lines(writer) == [
            "Booked to 2026-04 as adjustments to 2026-02, 2026-03: revenue +20.00, carrier cost +10.00."
        ]
    assert ledger(site) == AT_FIRST | {("2026-04", False): (10, 5), ("2026-04", True): (20, 10)}
    assert ledger(site, version=1) == AT_FIRST

    resolve(site, "2026-04-04", month="2026-02")
    signoff(site, "2026-04-04", "2026-03")
    final = {("2026-02", False): (1010, 505), ("2026-03", False): (3010, 1505), ("2026-04", False): (10, 5)}
    assert ledger(site) == final

    # A move across the month's end, with the breaks that it opens, can't spoil the close.
    site.night("2026-04-05", [delivered("S31", "2026-04-01 12:00", revenue=1000, cost=500)])
    close(site, "2026-04-05 09:00", "2026-03")
    final |= {("2026-04", False): (1010, 505), ("2026-04", True): (-1000, -500)}
    assert ledger(site) == final

    assert len(resolve(site, "2026-05-04", month="2026-04")) == 2  # the one on the frozen date too
    signoff(site, "2026-05-04", "2026-04")
    site.withdraw("2026-05-05", "events/first.csv")
    assert ledger(site) == final | {("2026-05", True): (-30, -15)}
    assert_ledger_sums_to_the_fact(site)
    assert site.rows("select period, status, version, signed_off_by, closed_by, covered_by from periods") == [
        ("2026-02", "closed", 2, "accountant", "controller", "2026-03"),
        ("2026-03", "closed", 2, "accountant", "controller", None),
        ("2026-04", "signed_off", 3, "accountant", None, None),
        ("2026-05", "open", None, None, None, None),
    ]


def test_month_end_refuses_each_step_out_of_turn(site):
    def refused(words, step, month, by="controller"):
        with pytest.raises(WaybillError, match=words):
            step(writer, month, by)

    with site.session("2026-03-31 21:59") as writer:
        refused("2026-03 has not ended", finance.signoff, "2026-03")
    with site.session("2026-03-31 22:00") as writer:
        refused("has not been signed off", finance.close, "2026-03")
        refused("in or before 2025-03.*first month with one is 2026-02", finance.signoff, "2025-03")
        refused("--by is blank", finance.signoff, "2026-03", " ")
        finance.signoff(writer, "2026-03", "Chief Accountant")
    with site.session("2026-06-05") as writer:
        refused("another person must close it", finance.close, "2026-03", " chief  accountant")
        refused("signed off with 2026-03", finance.signoff, "2026-02")
        refused("2026-03 is not closed", finance.signoff, "2026-04")
        finance.close(writer, "2026-03", "controller")
        refused("a closed month never moves", finance.signoff, "2026-03")
        refused("a closed month never moves", finance.close, "2026-03", "auditor")
        refused("closed with 2026-03", finance.close, "2026-02")
        refused("waybill signoff 2026-04", finance.signoff, "2026-05")
    assert site.rows("select action, subject, done_by from actions") == [
        ("signoff", "2026-03", "Chief Accountant"),
        ("close", "2026-03", "controller"),
    ]


def test_only_a_break_on_the_dates_that_it_covers_stops_a_signoff(site):
    bill(site, "2026-04-02", "GONE,2026-02-27,600", "ACME,2026-04-01,600")
    with pytest.raises(WaybillError, match=r"earlier dates too, has 1 open break.*\n.*GONE on 2026-02-27"):
        signoff(site, "2026-04-02", "2026-03")
    resolve(site, "2026-04-02", carrier="GONE")
    assert signoff(site, "2026-04-02", "2026-03").accrued == 1500


def test_a_signoff_lists_what_may_be_missing(site):
    site.pause("2026-04-01")
    site.night("2026-04-02", [straggler("L1"), straggler("APRIL", "2026-04-01")])
    draft = files_for(site.home, "2026-03", moment("2026-04-03"))[0]["statement-2026-03.html"]
    assert b"1 row on 2026-03-30 not published" in draft
    assert b"Nothing is known to be missing" not in draft
    found = {each.topic: f"{each.subject}: {each.detail}" for each in signoff(site, "2026-04-03", "2026-03").findings}
    assert found == {
        "Silent carriers": "GONE: no events on 2026-03-01 to 2026-03-31",
        "Held changes": "ACME: 1 row on 2026-03-30 not published: revenue +10.00, carrier cost +5.00",
    }


def test_a_signoff_that_dies_half_way_freezes_nothing(site, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(books, "freeze_positions", lambda *_, **__: 1 / 0)
        signoff(site, "2026-04-02", "2026-03")
    wait_until(site, "2026-04-03")
    assert site.rows("from ledger_windows") == []
    assert site.rows("select distinct status from periods") == [("open",)]


@pytest.mark.slow
def test_history_loaded_after_a_close_is_facts_only_once_the_books_have_a_start(site):
    signoff(site, "2026-04-02", "2026-03")
    close(site, "2026-04-02", "2026-03")
    site.deliver("costs/history.csv", cost_file("ACME,2024-06-01,70,I1,OLD1", "ACME,2024-06-02,70,I1,GHOST"))
    site.configure('timezone = "Europe/Berlin"\nbooks_start = 2024-01-01\n')
    site.night("2026-04-03", [straggler("OLD1", "2024-06-01"), straggler("OLD2", "2025-06-01")])
    assert ledger(site) == AT_FIRST | {("2026-04", True): (20, 10)}
    assert site.value("select count(*) from breaks where status = 'open'") == 5

    site.configure('timezone = "Europe/Berlin"\nbooks_start = 2026-02-01\n')
    site.night("2026-04-04", [straggler("OLD3", "2025-07-01")])
    assert ledger(site) == AT_FIRST
    assert site.value("select count(*) from fct_shipments where event_date < '2026-02-01'") == 3
    assert site.rows("select status, count(*) from breaks group by all") == [("cleared", 5)]
    assert site.rows("from disputes") == []
    assert site.rows("select min(period) from periods") == [("2026-02",)]
    assert accruals(site, "2026-04") == {"ACME": (1500, 0, 0, 0, 1500), "GONE": (500, 0, 0, 0, 500)}

    site.configure('timezone = "Europe/Berlin"\nbooks_start = 2026-03-01\n')
    with pytest.raises(UsageError, match=r"frozen when 2026-03 was signed off\. Put back books_start = 2026-02-01"):
        site.night("2026-04-05", [straggler("L1")])
    assert (site.version, ledger(site)) == (3, AT_FIRST)
