import getpass
import shlex
from datetime import date, datetime

import pytest

from support import commands
from support.on_call import ALERTS, CARRIERS, day_of, status
from waybill.core.errors import UsageError, WaybillError
from waybill.landing import deliveries, rereading
from waybill.landing.withdrawals import set_withdrawn
from waybill.operations.findings import of_check
from waybill.publishing import holds
from waybill.transform.checks import CheckResult, Failure

pytestmark = pytest.mark.slow

ACTIONS = "select action, subject, done_by, reason, done_at from actions"


def call(site, *words):
    return commands.call(site, *words).stdout


def test_the_command_that_status_suggests_ends_a_hold(held):
    report = call(held, "status", "--now", "2026-03-10T02:00")
    assert "Published  version 1 at 2026-03-09 01:00 UTC: 3,200 rows" in report
    assert "Readers    safe: " in report
    assert "amount_variance failed on 2026-03-08 to 2026-03-09 for ACME, and holds publication." in report
    _, *words, _, _ = shlex.split(report.split("Next: ")[1])
    assert words == ["withdraw", "events/acme/in cents.csv", "--reason", "amount_variance"]

    assert "Published version 2: 3,500 rows" in call(held, *words, "--now", "2026-03-10T02:00")

    [(action, subject, by, reason, at)] = held.rows(ACTIONS)
    assert (action, by, reason, at) == ("withdraw", getpass.getuser(), "amount_variance", datetime(2026, 3, 10, 2))
    assert subject.startswith("events/acme/in cents.csv (delivery ")
    assert "amount_variance" not in status(held, "2026-03-10 02:05")


def test_accept_publishes_and_leaves_a_record_and_the_next_bad_file_holds_again(held):
    said = call(held, "accept", "--by", "on-call", "--reason", "a charter", "--now", "2026-03-10T02:00")

    assert said.startswith("Accepted amount_variance on 2026-03-08 to 2026-03-09 for ACME.\n")
    assert held.version == 2
    assert held.rows(ACTIONS) == [
        (
            "accept",
            "amount_variance on 2026-03-08 to 2026-03-09 for ACME",
            "on-call",
            "a charter",
            datetime(2026, 3, 10, 2),
        )
    ]
    assert held.rows("select check_name, event_date, carrier_id, accepted_by from waivers order by all") == [
        ("amount_variance", date(2026, 3, day), "ACME", "on-call") for day in (8, 9)
    ]
    assert "amount_variance" not in status(held, "2026-03-10 06:00")
    assert held.night("2026-03-10 03:00", events=day_of(9, "ACME", start=100, scale=100)).outcome == "held"


def test_a_waiver_outlasts_the_clock_and_a_pause_but_not_a_change_in_its_values(site, receiver):
    site.configure(
        '[checks]\nrow_count_variance.severity = "hold"\nfreshness.severity = "hold"\n'
        f"late_events.threshold = 1\n{ALERTS}"
    )
    call(site, "pause", "--reason", "an audit", "--by", "on-call", "--now", "2026-03-09T02:00")
    assert len(site.night("2026-03-12", events=[row for name in CARRIERS for row in day_of(9, name, 10)]).reasons) == 3
    assert len(receiver.take()) == 1

    assert site.accept("2026-03-12 02:00").reasons == ("publication is paused: an audit",)
    report = status(site, "2026-03-12 02:05")
    assert "Publication is paused, by on-call since 2026-03-09 02:00 UTC: an audit" in report
    assert report.endswith("Next: waybill resume")
    assert receiver.take() == []

    assert site.night("2026-03-12 03:00", events=day_of(9, "ACME", 1, start=10)).reasons[1:] == (
        "row_count_variance failed on 2026-03-09: 41 rows against a usual 400",
    )
    [alert] = receiver.take()
    assert "41 rows" in alert
    assert "freshness" not in alert

    with site.session("2026-03-12 04:00") as writer:
        holds.resume(writer)
    assert site.rows("select action, reason from actions") == [
        ("pause", "an audit"),
        ("accept", "a test"),
        ("resume", None),
    ]


def test_a_blocking_check_is_never_waived_and_names_its_backfill(held, receiver):
    held.configure(ALERTS)
    with held.private() as warehouse:
        warehouse.execute(
            "update control.check_results set passed = false, event_date = '2026-03-08', carrier_id = 'BOLT', "
            "detail = 'a row is lost' where check_name = 'conservation' and against_version = 1"
        )
    with held.session("2026-03-10 02:00"):
        pass

    [alert] = receiver.take()
    assert "conservation failed on 2026-03-08 for BOLT, and blocks publication." in alert
    with pytest.raises(WaybillError, match="never waived"):
        held.accept("2026-03-10 02:00")
    assert status(held, "2026-03-10 06:00").endswith("Next: waybill backfill 2026-03-08 2026-03-08")
    assert held.rows(ACTIONS) == []


def test_an_action_that_is_refused_or_changes_nothing_is_not_logged(held):
    with held.session("2026-03-10 02:00") as writer:
        for action in (
            lambda: holds.pause(writer, " "),
            lambda: holds.accept(writer, " ", "why"),
            lambda: set_withdrawn(writer, "events/history.csv", True, reason=""),
        ):
            with pytest.raises(UsageError, match="is blank"):
                action()
        with pytest.raises(WaybillError, match="has the path"):
            set_withdrawn(writer, "events/nosuch.csv", True, "why")
        assert not set_withdrawn(writer, "events/history.csv", False)
        assert not holds.resume(writer)
        assert len(holds.reasons_to_hold(writer)) == 1
    assert held.rows(ACTIONS) == []


def test_a_path_with_several_deliveries_is_withdrawn_and_restored_by_id(site):
    site.deliver("events/history_fix.csv", day_of(3, "ACME", 1))
    with site.session("2026-03-09 02:00") as writer:
        deliveries.land(writer, "events")
        delivery_id = writer.warehouse.value("select max(delivery_id) from raw.deliveries")
        result = CheckResult("duplicate_rate", "warn", (Failure(None, None, 1, "", delivery_id),))
        assert of_check(writer.warehouse, result).action() == f"waybill withdraw {delivery_id} --reason duplicate_rate"
        with pytest.raises(WaybillError, match=" 2 times"):
            set_withdrawn(writer, "events/history_fix.csv", True, "why")
        for is_withdrawn, expected in ((True, [delivery_id]), (False, [])):
            set_withdrawn(writer, str(delivery_id), is_withdrawn, "why")
            assert writer.warehouse.column("select delivery_id from raw.deliveries where is_withdrawn") == expected
    assert site.rows("select action from actions") == [("withdraw",), ("restore",)]


def two_files_read_wrongly(site):
    header = "shipment_id,event_type,event_timestamp,carrier_id,revenue\n"
    for day in (1, 2):
        rows = f"A{day},DL,2026-03-0{day} 12:00,ACME,10.50\nB{day},DL,2026-03-0{day} 12:00,ACME,n.a.\n"
        site.deliver(f"events/acme/{day}.csv", header + rows)
        with site.session(f"2026-03-0{day + 1}") as writer:
            deliveries.land(writer, "events")
    site.run("2026-03-03")
    site.configure('[sources.acme]\nevent_types = { DL = "delivered" }\nnull_values = ["n.a."]')


def test_reread_shows_its_difference_first_and_then_publishes_it_as_one_rebuild(prepared, tmp_path):
    site = prepared(two_files_read_wrongly, tmp_path)
    catalog = site.home.catalog.read_bytes()

    assert call(site, "reread", "acme", "--dry-run", "--since", "2026-03-03").splitlines()[:2] == [
        "Read 1 file again, 1 with other rows.",
        "  events/acme/2.csv: 2 rows differ in event_type; quarantined 1 -> 0",
    ]
    assert site.home.catalog.read_bytes() == catalog
    assert len(list(site.home.rows.glob("events/*/*"))) == 2

    call(site, "reread", "acme", "--reason", "codes", "--now", "2026-03-03T02:00")

    assert site.rows("select distinct version, cause from changes where version > 1") == [(2, "rebuild")]
    assert site.rows("select event_type, count(*) from fct_shipments group by all") == [("delivered", 4)]
    assert site.rows("select action, subject, reason from actions") == [("reread", "acme", "codes")]
    with site.session("2026-03-03 03:00") as writer:
        assert [difference.rows for difference in rereading.reread(writer, "acme")] == [0, 0]
        assert writer.warehouse.value("select count(*) from raw.events") == 8


def test_reread_changes_nothing_if_one_file_is_refused_or_the_source_is_unknown(prepared, tmp_path):
    site = prepared(two_files_read_wrongly, tmp_path)
    site.configure('[sources.acme]\ncolumns = { shipment_id = "Tracking #" }\nsheet = "x"\ndelimiter = ";"')
    with site.session("2026-03-03 02:00") as writer:
        with pytest.raises(WaybillError, match=r"events/acme/1\.csv can't be read again, so nothing changed"):
            rereading.reread(writer, "acme")
        with pytest.raises(WaybillError, match="The sources are acme"):
            rereading.reread(writer, "acne")
        assert writer.warehouse.value("select count(*) from raw.events") == 4
    assert site.rows(ACTIONS) == []
