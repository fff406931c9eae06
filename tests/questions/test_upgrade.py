"""A home that release 2 filled is restated under today's defaults, and nothing moves until someone accepts that.

Each story in the stored home has a carrier of its own:

    SCAN    `weighed` at two times, for 5 and 6, of which release 2 kept the second
    POD     10, and then a row with a blank, which erased it
    NA      a revenue of N/A, which was quarantined
    CUT     10 in a file that was cut at `deliv`, and 10 in the whole one
    TWICE   3 on two event types, which would be asked about today
    BILLED  an invoice of 8 whose total row was booked too

February is closed, and BILLED is in March.
"""

import tarfile
from pathlib import Path

import pytest

from support.books import ledger
from support.homes import Site
from waybill.core.home import Home
from waybill.evidence.verification import verify

STORED = Path(__file__).parents[1] / "fixtures/homes/format-2-with-other-defaults.tar.xz"
FACTS = "select carrier_id, (count(*), sum(revenue)) from fct_shipments group by 1"
AS_RELEASED = {"SCAN": (1, 6), "POD": (1, None), "CUT": (2, 20), "TWICE": (2, 6), "BILLED": (1, None)}


@pytest.fixture
def old(tmp_path, parsed_project):
    with tarfile.open(STORED) as archive:
        archive.extractall(tmp_path, filter="data")
    return Site(Home(tmp_path / "home"))


def statements(site):
    return {file.name: file.read_bytes() for file in site.home.published.glob("statements/**/*.*")}


@pytest.mark.slow
def test_an_upgrade_that_changes_amounts_holds_until_it_is_accepted_and_asks_nothing(old):
    closed = statements(old)

    said = old.cli("run", "--now", "2026-03-07", expect=3).stdout
    assert "The event type weighed has money and now repeats" in said
    assert 'single_events = ["weighed"]' in said
    assert dict(old.rows(FACTS)) == AS_RELEASED
    assert old.value("select sum(invoiced) from reconciliation") == 16
    held = "select distinct carrier_id from check_results where check_name = 'upgrade' and not passed order by 1"
    assert old.rows(held) == [("BILLED",), ("CUT",), ("POD",), ("SCAN",)]
    assert "rebuild" in old.cli("diff").stdout
    assert "waybill accept" in old.cli("status", "--now", "2026-03-07T01:00").stdout

    old.configure('single_events = ["weighed"]')
    publication = old.run("2026-03-07 02:00")
    assert publication.outcome == "held"
    assert "single_events" not in publication.reasons[0]

    assert old.accept("2026-03-07 03:00").outcome == "published"
    assert dict(old.rows(FACTS)) == AS_RELEASED | {"POD": (1, 10), "NA": (1, None), "CUT": (1, 10)}
    assert old.value("select sum(invoiced) from reconciliation") == 8
    assert old.rows("from questions") == []
    assert ledger(old)["2026-02", False] == (32, 0)
    assert statements(old) == closed != {}
    assert verify(old.home).findings.faults == []
