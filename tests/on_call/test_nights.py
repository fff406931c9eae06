"""A generated network's ordinary nights raise no alert, and each planted fault raises its own."""

import re
from dataclasses import replace
from datetime import date

import pytest

from support.on_call import ALERTS
from waybill import finance
from waybill.trials.synthetic.nights import AmountsInCents, HalfDay, Network, OldFileResent, SilentCarrier

pytestmark = pytest.mark.slow

# A carrier without a record is a finding, and not an ordinary night.
NETWORK = Network(first_day=date(2026, 2, 17), billing_days_behind=7, unknown_carrier=False)
SHARED_NIGHTS = 8


def play(site, network, nights):
    for night in nights:
        site.run(network.write_night(site.home.inbox, night).clock)


def first_nights(site):
    """An alert from these would be taken by the test that is running, or else wait in the outbox for the next."""
    site.configure(ALERTS)
    play(site, NETWORK, range(SHARED_NIGHTS))


@pytest.mark.long
def test_two_weeks_of_ordinary_nights_raise_no_alert_and_close_without_a_break(prepared, tmp_path, receiver):
    site = prepared(first_nights, tmp_path)

    play(site, NETWORK, range(SHARED_NIGHTS, 14))
    with site.session("2026-03-05 09:00") as writer:
        finance.signoff(writer, "2026-02", "controller")
        finance.close(writer, "2026-02", "director")

    assert receiver.take() == []
    assert site.rows("select * from check_results where not passed") == []
    assert site.rows("select * from breaks") == site.rows("select * from questions") == []
    assert site.version == 14
    assert site.value("select status from periods where period = '2026-02'") == "closed"
    assert set(site.rows("select status from reconciliation")) == {("matched",), ("unbilled",)}


@pytest.mark.long
@pytest.mark.parametrize(
    ("fault", "checks", "named"),
    [
        (
            AmountsInCents(SHARED_NIGHTS),
            {"amount_variance"},
            r"amount_variance failed on .*2026-02-25 for HERON, .*waybill withdraw events/2026-02-25\.csv",
        ),
        (
            SilentCarrier(SHARED_NIGHTS),
            {"freshness", "row_count_variance"},
            r"freshness failed on 2026-02-25 for HERON\..*waybill pause",
        ),
        (HalfDay(SHARED_NIGHTS), {"row_count_variance"}, r"row_count_variance failed on 2026-02-25\..*waybill pause"),
    ],
    ids=["cents", "silent carrier", "half a day"],
)
def test_a_planted_fault_raises_its_own_alert(prepared, tmp_path, receiver, fault, checks, named):
    site = prepared(first_nights, tmp_path)

    play(site, replace(NETWORK, faults=(fault,)), [SHARED_NIGHTS])

    [alert] = receiver.take()
    assert re.search(named, alert, re.DOTALL), alert
    assert set(re.findall(r"^(\w+) failed", alert, re.MULTILINE)) == checks, alert


@pytest.mark.long
def test_an_old_file_that_would_undo_corrections_waits_and_its_answer_keeps_them(prepared, tmp_path, receiver):
    site = prepared(first_nights, tmp_path)

    play(site, replace(NETWORK, faults=(OldFileResent(SHARED_NIGHTS),)), [SHARED_NIGHTS])

    [alert] = receiver.take()
    assert re.search(r"resent_rows.*events/2026-02-22_amended_2026-02-25\.csv", alert, re.DOTALL), alert
    assert site.questions() == ["resent_rows"]

    site.answer(NETWORK.clock(SHARED_NIGHTS), "resent_rows", "true")

    assert site.rows("select sign, cause from shipment_changes where version = ?", site.version) == [(1, "late")]
    receiver.take()
