import getpass
import re
import shlex
import subprocess
import sys
from datetime import date, datetime

import pytest
from typer.testing import CliRunner

from support.homes import moment
from support.on_call import ALERTS, CARRIERS, day_of, eight_good_days, status
from waybill.cli import app
from waybill.core.errors import UsageError, WaybillError
from waybill.landing import rereading
from waybill.landing.withdrawals import set_withdrawn
from waybill.operations import pipeline
from waybill.publishing import holds

ACTIONS = "select action, subject, done_by, reason, done_at from actions"


def held_by_cents(site):
    eight_good_days(site)
    site.deliver("events/acme/in cents.csv", day_of(9, "ACME", scale=100))
    site.night("2026-03-10", events=[row for name in CARRIERS[1:] for row in day_of(9, name)])


@pytest.fixture
def held(prepared, tmp_path):
    return prepared(held_by_cents, tmp_path)


def call(site, *words):
    """The real command's output, in this process, which saves importing Dagster again."""
    result = CliRunner().invoke(app, [*map(str, words), "--home", str(site.root)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def accept(site, now, by="on-call"):
    with site.session(now) as writer:
        holds.accept(writer, by, "it is right")
        return pipeline.load(writer, land=False)


def test_the_command_that_status_suggests_ends_a_hold(held):
    report = call(held, "status", "--now", "2026-03-10T02:00")
    assert "Published  version 1 at 2026-03-09 01:00 UTC: 3,200 rows" in report
    assert "Readers    safe: " in report
    assert "amount_variance failed on 2026-03-09 for ACME, and holds publication." in report
    _, *words, _, _ = shlex.split(report.split("Next: ")[1])
    assert words == ["withdraw", "events/acme/in cents.csv", "--reason", "amount_variance"]

    assert "Published version 2: 3,500 rows" in call(held, *words, "--now", "2026-03-10T02:00")

    [(action, subject, by, reason, at)] = held.rows(ACTIONS)
    assert (action, by, reason, at) == ("withdraw", getpass.getuser(), "amount_variance", datetime(2026, 3, 10, 2))
    assert subject.startswith("events/acme/in cents.csv (delivery ")
    assert "amount_variance" not in status(held, "2026-03-10 02:05")


def test_accept_publishes_and_leaves_a_record_and_the_next_bad_file_holds_again(held):
    said = call(held, "accept", "--by", "on-call", "--reason", "a charter", "--now", "2026-03-10T02:00")

    assert said.startswith("Accepted amount_variance on 2026-03-09 for ACME.\n")
    assert held.version == 2
    assert held.rows(ACTIONS) == [
        ("accept", "amount_variance on 2026-03-09 for ACME", "on-call", "a charter", datetime(2026, 3, 10, 2))
    ]
    assert held.rows("select check_name, event_date, carrier_id, accepted_by from waivers") == [
        ("amount_variance", date(2026, 3, 9), "ACME", "on-call")
    ]
    assert "Nothing is wrong." in status(held, "2026-03-10 06:00")
    assert held.night("2026-03-10 03:00", events=day_of(9, "ACME", start=100, scale=100)).outcome == "held"


def test_a_waiver_outlasts_the_clock_and_a_pause_but_not_a_change_in_its_values(site, receiver):
    site.configure(
        '[checks]\nrow_count_variance.severity = "hold"\nfreshness.severity = "hold"\n'
        f"late_events.threshold = 1\n{ALERTS}"
    )
    site.pause("2026-03-09 02:00")
    assert len(site.night("2026-03-12", events=[row for name in CARRIERS for row in day_of(9, name, 10)]).reasons) == 3
    assert len(receiver.take()) == 1

    assert accept(site, "2026-03-12 02:00").reasons == ("publication is paused: a test",)
    assert receiver.take() == []

    assert site.night("2026-03-12 03:00", events=day_of(9, "ACME", 1, start=10)).reasons[1:] == (
        "row_count_variance failed on 2026-03-09: 41 rows against a usual 400",
    )
    [alert] = receiver.take()
    assert "41 rows" in alert
    assert "freshness" not in alert


def test_a_blocking_check_is_never_waived_and_the_suggested_backfill_mends_it(site, receiver):
    site.configure(ALERTS)
    with site.private() as warehouse:
        warehouse.execute("update analytics.fct_shipments set revenue = 0 where shipment_id = 'BOLT-8-1'")
    ninth = [row for name in CARRIERS for row in day_of(9, name)]
    assert site.night("2026-03-10", events=ninth + day_of(8, "ACME", 1, start=100)).outcome == "blocked"

    [alert] = receiver.take()
    assert "conservation failed on 2026-03-08 for BOLT, and blocks publication." in alert
    assert "waybill backfill 2026-03-08 2026-03-08" in alert
    with pytest.raises(WaybillError, match="never waived"):
        accept(site, "2026-03-10 02:00")
    assert status(site, "2026-03-10 06:00").endswith("Next: waybill backfill 2026-03-08 2026-03-08")

    assert site.backfill("2026-03-10 03:00", "2026-03-08").outcome == "published"
    assert site.rows(ACTIONS) == []


def test_a_pause_holds_loads_until_resume_and_both_are_logged(site):
    call(site, "pause", "--reason", "an audit", "--by", "on-call", "--now", "2026-03-09T02:00")
    assert site.night("2026-03-10", events=[row for name in CARRIERS for row in day_of(9, name)]).outcome == "held"
    report = status(site, "2026-03-10 06:00")
    assert "Publication is paused, by on-call since 2026-03-09 02:00 UTC: an audit" in report
    assert report.endswith("Next: waybill resume")

    call(site, "resume", "--now", "2026-03-10T07:00")

    assert site.version == 2
    assert site.rows("select action, reason from actions") == [("pause", "an audit"), ("resume", None)]


def test_an_action_that_is_refused_or_changes_nothing_is_not_logged(held):
    with held.session("2026-03-10 02:00") as writer:
        for action in (
            lambda: holds.pause(writer, " "),
            lambda: holds.accept(writer, " ", "why"),
            lambda: set_withdrawn(writer, "events/history.csv", True, reason=""),
        ):
            with pytest.raises(UsageError, match="is blank"):
                action()
        with pytest.raises(WaybillError, match="No delivery has the path"):
            set_withdrawn(writer, "events/nosuch.csv", True, "why")
        assert not set_withdrawn(writer, "events/history.csv", False)
        assert not holds.resume(writer)
        assert len(holds.reasons_to_hold(writer)) == 1
    assert held.rows(ACTIONS) == []


def test_a_path_with_several_deliveries_is_withdrawn_and_restored_by_id(site):
    site.deliver("events/history_fix.csv", day_of(3, "ACME", 1))
    site.run("2026-03-09 02:00")
    revenue = "select revenue from fct_shipments where shipment_id = 'ACME-3-0'"
    delivery_id = site.value("select max(delivery_id) from deliveries")
    assert f"waybill withdraw {delivery_id} --reason reverted_rows" in status(site, "2026-03-09 02:05")
    with pytest.raises(WaybillError, match="delivered 2 times"):
        site.withdraw("2026-03-09 03:00", "events/history_fix.csv")

    site.withdraw("2026-03-09 03:00", str(delivery_id))
    assert site.value(revenue) == 11
    call(site, "restore", delivery_id, "--now", "2026-03-09T04:00")
    assert site.value(revenue) == 10
    assert site.rows("select action from actions") == [("withdraw",), ("restore",)]


def two_files_read_wrongly(site):
    header = "shipment_id,event_type,event_timestamp,carrier_id,revenue\n"
    for day in (1, 2):
        rows = f"A{day},DL,2026-03-0{day} 12:00,ACME,10.50\nB{day},DL,2026-03-0{day} 12:00,ACME,n.a.\n"
        site.deliver(f"events/acme/{day}.csv", header + rows)
        site.run(f"2026-03-0{day + 1}")
    site.configure('[sources.acme]\nevent_types = { DL = "delivered" }\nnull_values = ["n.a."]')


def test_reread_shows_its_difference_first_and_then_publishes_it_as_one_rebuild(prepared, tmp_path):
    site = prepared(two_files_read_wrongly, tmp_path)
    catalog = site.home.catalog.read_bytes()

    assert call(site, "reread", "acme", "--dry-run", "--since", "2026-03-03").splitlines()[:2] == [
        "Read 1 file again, 1 with other rows.",
        "  events/acme/2.csv: 2 rows differ in event_type; quarantined 1 -> 0",
    ]
    assert site.home.catalog.read_bytes() == catalog
    with site.private() as warehouse:
        assert warehouse.value("select count(*) from raw.events") == 4

    call(site, "reread", "acme", "--reason", "codes", "--now", "2026-03-03T02:00")

    assert site.rows("select distinct version, cause from changes where version > 2") == [(3, "rebuild")]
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


def test_status_works_before_the_first_run_without_dagster_or_dbt(home):
    imports = home.cli("status", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert imports.stdout.startswith("Published  nothing yet\n")
    assert imports.stdout.endswith(f"Next: waybill run --home {home.root}\n")
    packages = set(re.findall(r"\| +(\w+)", imports.stderr))
    assert "duckdb" in packages
    assert not packages & {"dagster", "dbt", "apprise"}


def test_status_tells_a_run_in_progress_from_one_that_was_killed(site):
    script = (
        "import sys, time; from datetime import datetime; from pathlib import Path\n"
        "from waybill.home import Home; from waybill.writer import open_writer\n"
        "with open_writer(Home(Path(sys.argv[1])), 'run', datetime(2026, 3, 9, 2)):\n"
        "    print(flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script, site.root], stdout=subprocess.PIPE) as run:
        try:
            run.stdout.readline()
            running = status(site, "2026-03-09 02:05")
        finally:
            run.kill()
    assert "a run is in progress now" in running
    assert "killed" not in running

    assert "The last run was killed" in status(site, "2026-03-09 02:10")
    with site.session("2026-03-09 03:00"):
        pass
    assert "The last run was killed" in status(site, "2026-03-09 03:10")
    with pipeline.session(site.home, "run", moment("2026-03-09 04:00")) as writer:
        writer.record_outcome("unchanged")
    assert "Nothing is wrong." in status(site, "2026-03-10 04:59")
    assert "No load has finished by 05:00 on 2026-03-10" in status(site, "2026-03-10 05:00")


def test_status_says_that_readers_are_not_safe_when_a_published_file_is_lost(site):
    (site.home.published / "changes" / "000001.added.parquet").unlink()
    report = status(site, "2026-03-09 02:00")
    assert "Readers    NOT safe" in report
    assert "published/ has lost changes/000001.added.parquet" in report


def test_status_shows_open_breaks_and_a_disk_that_is_filling(site, monkeypatch):
    site.deliver("costs/march.csv", "carrier_id,event_date,amount\nBOLT,2026-03-01,500\n")
    site.run("2026-03-09 02:00")
    monkeypatch.setattr("waybill.warehouse.disk.days_left", lambda home: (3 * 1024**3, 9))
    report = status(site, "2026-03-09 02:05")
    assert "Break 1: BOLT on 2026-03-01, cost +500.00 (owner finance, open 0 days)" in report
    assert "The disk will be full in about 9 days." in report
