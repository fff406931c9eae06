import logging
import os
import shutil
import socket
import subprocess
import sys
import time
from datetime import timedelta
from email.utils import formatdate
from pathlib import Path

import apprise
import pytest

from support.homes import moment
from support.on_call import ALERTS, CARRIERS, SECRET, Receiver, day_of, status
from waybill.core import clock
from waybill.core.errors import WaybillError
from waybill.landing import deliveries
from waybill.operations import alerts, pipeline
from waybill.operations.alerts import outbox as outbox_module
from waybill.operations.alerts.outbox import Outbox
from waybill.operations.findings import of_check, of_error
from waybill.transform.checks import CheckResult, Failure

pytestmark = pytest.mark.slow

NINTH = [row for name in CARRIERS for row in day_of(9, name)]


def watch(site, now):
    """The daemon's look."""
    return alerts.watch(site.home, site.home.settings(), moment(now))


def fail(site, now, error):
    with pytest.raises(WaybillError), site.session(now) as writer, pipeline.step(writer):
        raise WaybillError(error)


@pytest.mark.long
def test_the_command_line_alerts_once_and_delivers_late_after_the_server_was_down(site, receiver):
    site.configure(ALERTS)
    site.deliver("events/cents.csv", day_of(9, "ACME", scale=100) + NINTH[100:])
    site.deliver("events/notes.csv", "just,some\nwords,here\n")
    site.deliver("costs/march.csv", "carrier_id,event_date,amount\nBOLT,2026-03-01,500\n")
    receiver.is_down = True

    first = site.cli("run", "--now", "2026-03-10T01:00", expect=3)

    assert "URL 1 of [alerts] could not be reached" in first.stderr
    assert "1 alert has not been sent" in status(site, "2026-03-10 01:05")
    assert receiver.take() == []

    receiver.is_down = False
    watch(site, "2026-03-10 02:00")

    [alert] = receiver.take()
    assert alert.startswith("Waybill: publication is held (amount_variance, refused file, break)")
    assert "amount_variance failed on 2026-03-09 for ACME" in alert
    assert f"waybill withdraw events/cents.csv --reason amount_variance --home {site.root}" in alert
    assert "waybill accept --by WHO --reason WHY" in alert
    assert "events/notes.csv: " in alert
    assert "1 open break on 2026-03-01 for BOLT" in alert
    assert "Break 1: BOLT on 2026-03-01, " in status(site, "2026-03-10 02:05")
    assert "Readers are on version 1." in alert

    site.run("2026-03-10 03:00")

    assert receiver.take() == []
    assert SECRET not in first.stdout + first.stderr
    assert [file for file in site.root.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()] == []


def test_a_killed_runs_findings_are_sent_once_though_stragglers_move_their_figures(site, receiver, monkeypatch):
    site.configure(ALERTS)
    with monkeypatch.context() as killed:
        killed.setattr(alerts, "send_new_findings", lambda writer: None)
        site.night("2026-03-10", events=[row for name in CARRIERS for row in day_of(9, name, 40)])
    with site.private() as warehouse:
        warehouse.execute("update control.runs set finished_at = null where clock = '2026-03-10 01:00'")
    assert (site.version, receiver.take()) == (2, [])

    site.night("2026-03-11", events=[row for name in CARRIERS for row in day_of(10, name)])

    [alert] = receiver.take()
    assert "row_count_variance failed on 2026-03-09.\n  160 rows against a usual 400" in alert
    assert "waybill pause --reason row_count_variance" in alert

    site.configure(f"{ALERTS}[checks.late_events]\nthreshold = 1")
    site.night("2026-03-11 02:00", events=day_of(9, "ACME", 1, start=40))
    assert "161 rows against" in status(site, "2026-03-11 02:05")
    assert receiver.take() == []


def test_a_failed_run_alerts_once_until_a_run_has_gone_well(site, receiver):
    site.configure(ALERTS)

    def alerts_of(now):
        fail(site, now, "dbt could not build changes")
        return receiver.take()

    [alert] = alerts_of("2026-03-09 02:00")
    assert "The run failed.\n  dbt could not build changes" in alert
    assert status(site, "2026-03-09 02:05").endswith("Next: waybill run")
    assert alerts_of("2026-03-09 03:00") == []
    with site.session("2026-03-09 04:00") as writer:
        writer.record_outcome("unchanged")
    assert len(alerts_of("2026-03-09 05:00")) == 1


def test_a_run_whose_warehouse_has_broken_down_still_alerts(site, receiver):
    site.configure(ALERTS)
    with pytest.raises(Exception, match="closed"), site.session("2026-03-09 02:00") as writer:
        writer.warehouse.connection.close()
        pipeline.finish(writer)
    [alert] = receiver.take()
    assert "The run failed." in alert


def test_a_run_with_nothing_to_send_does_not_import_apprise(site, receiver, monkeypatch):
    site.configure(ALERTS)
    monkeypatch.setitem(sys.modules, "apprise", None)
    with site.session("2026-03-09 02:00"):
        pass
    assert (receiver.attempts, Outbox(site.home).describe_unsent()) == (0, [])


def test_an_alert_is_a_failure_unless_it_only_warns(home, receiver, monkeypatch):
    def note(service, *arguments, notify=apprise.Apprise.notify, **more):
        severities.append(more["notify_type"])
        return notify(service, *arguments, **more)

    severities, levels = [], ("warn", "hold", "fail", "block", "unsafe")
    monkeypatch.setattr(apprise.Apprise, "notify", note)
    home.configure(ALERTS)
    for level in levels:
        assert alerts.report(home.home, home.home.settings(), of_error(level, f"It is a {level}.", level=level)) == []
    assert (severities, len(receiver.take())) == (["warning", *["failure"] * 4], 5)


def test_a_finding_is_alerted_though_one_that_a_restored_backup_undid_had_its_id(home, receiver, tmp_path):
    def refuse(name):
        file = home.deliver(f"events/{name}", f"just,some\nwords,{name}\n")
        with home.session("2026-03-09") as writer:
            deliveries.land(writer, "events")
        file.unlink()
        return [name in alert for alert in receiver.take()]

    home.configure(ALERTS)
    with home.session("2026-03-09"):
        pass
    shutil.copytree(home.root, tmp_path / "backup")
    assert refuse("first.csv") == [True]
    shutil.copytree(tmp_path / "backup", home.root, dirs_exist_ok=True)
    assert refuse("second.csv") == [True]


def test_each_url_gets_each_alert_once_and_in_order_and_a_bad_one_is_named_by_its_place(home, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    other, outbox = Receiver(), Outbox(home.home)
    other.is_down = True
    good = [f"json://{each.address}/hook/{SECRET}" for each in (receiver, other)]
    for name in ("b", "a"):
        outbox.post(name, ["text"])

    # Bound and not listening, so that a connection is refused.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        bad = [f"json://127.0.0.1:{closed.getsockname()[1]}/{SECRET}", f"nosuch://{SECRET}", "json://${NOT_SET}/x"]
        problems = outbox.send(good + bad)

    assert [problem.split(": ")[1] for problem in problems] == [
        "URL 2 of [alerts] could not be reached, or refused it (HTTP 503).",
        "URL 3 of [alerts] could not be reached, or refused it.",
        "URL 4 of [alerts] is not a URL that Apprise understands.",
        "URL 5 of [alerts] needs the environment variable NOT_SET, which is not set.",
    ]
    assert receiver.take() == ["b\ntext", "a\ntext"]

    other.is_down = False
    assert outbox.send(good) == []
    assert (receiver.take(), other.take(), outbox.describe_unsent()) == ([], ["b\ntext", "a\ntext"], [])
    assert SECRET not in caplog.text
    other.close()


def test_test_alert_says_which_urls_work(home, receiver):
    home.configure('[alerts]\nurls = ["json://${ALERT_SERVER}/hook/${ALERT_TOKEN}", "json://${ALERT_SERVER}/wrong"]')
    finished = home.cli("test-alert", expect=1)
    assert finished.stdout == "URL 1 of [alerts] took the test.\n"
    assert "URL 2 of [alerts] could not be reached" in finished.stderr
    assert len(receiver.take()) == 1


def test_a_load_is_overdue_from_five_in_the_business_time_zone_and_says_so_once_a_day(home, receiver):
    home.configure(f'timezone = "America/New_York"\n{ALERTS}')

    def alerts_at(now):
        watch(home, now)
        return receiver.take()

    def finish(command, now, outcome):
        with pipeline.session(home.home, command, moment(now)) as writer:
            writer.record_outcome(outcome)

    finish("run", "2026-03-07 06:00", "unchanged")
    assert alerts_at("2026-03-07 10:00") == []
    # The clocks go forward that night.
    finish("withdraw", "2026-03-08 06:00", "unchanged")
    assert alerts_at("2026-03-08 08:59") == []
    [alert] = alerts_at("2026-03-08 09:00")
    assert "No load has finished by 05:00 on 2026-03-08 (America/New_York)." in alert
    assert alerts_at("2026-03-08 09:01") == []
    finish("dagster nightly_load 1", "2026-03-09 05:00", "held")
    assert alerts_at("2026-03-09 09:00") == []
    assert len(alerts_at("2026-03-10 09:00")) == 1


def test_a_service_that_rejects_long_or_chosen_alerts_gets_every_other_one_once(site, receiver):
    site.configure(ALERTS)
    receiver.refuses = lambda text: 403 if "poison" in text else 413 if len(text) > 700 else None

    for hour, error in enumerate(["poison", "a long story\n" * 3 + "x" * 600, "the last straw"], 2):
        fail(site, f"2026-03-09 0{hour}:00", error)
    watch(site, "2026-03-09 04:30")

    shortened, last = receiver.take()
    assert f"The run failed.\n  waybill run --home {site.root}" in shortened
    assert "the last straw" in last
    report = status(site, "2026-03-09 04:30")
    assert "1 alert has not been sent." in report
    assert "(failed run). URL 1 of [alerts] could not be reached, or refused it (HTTP 403)." in report

    receiver.refuses = lambda text: None
    for _ in range(2):
        watch(site, "2026-03-09 04:40")
    assert ["poison" in alert for alert in receiver.take()] == [True]


@pytest.mark.parametrize("limit", [160, 400, 1024])
def test_an_alert_is_cut_to_its_service_and_keeps_its_command(held, receiver, monkeypatch, limit):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", limit)
    held.configure(ALERTS)
    fail(held, "2026-03-10 02:00", "a very long error " * 100 + "\n" + "and more " * 100)

    [alert] = receiver.take()
    assert len(alert.split("\n", 1)[1]) <= limit
    assert "waybill run --home " in alert
    assert ("waybill withdraw 'events/acme/in cents.csv'" in alert) >= (limit == 1024)


@pytest.mark.parametrize("spell", [str, lambda seconds: formatdate(time.time() + seconds, usegmt=True)])
def test_a_url_that_asks_for_a_rest_gets_nothing_until_it_is_over(home, receiver, monkeypatch, spell):
    outbox, urls = Outbox(home.home), [f"json://{receiver.address}/hook/{SECRET}"]
    receiver.refuses, receiver.retry_after = lambda text: 429, spell(3000)
    for name in ("first", "second"):
        outbox.post(name, ["text"])
        outbox.send(urls)
    assert receiver.attempts == 1

    receiver.refuses, later = lambda text: None, time.time() + 3001
    monkeypatch.setattr(time, "time", lambda: later)
    assert outbox.send(urls) == []
    assert receiver.take() == ["first\ntext", "second\ntext"]


def test_an_alert_that_the_disk_will_not_take_is_sent_all_the_same_and_once(held, receiver, monkeypatch):
    def refuse(*_):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(outbox_module, "write_atomically", refuse)
    held.configure(ALERTS)
    for _ in range(2):
        watch(held, "2026-03-10 02:00")
    assert len(receiver.take()) == 1


def test_a_hold_and_a_pause_alert_once_they_are_a_day_old(held, receiver):
    held.configure(f'{ALERTS}load_deadline = "23:59"')
    held.pause("2026-03-10 03:00")
    [alert] = receiver.take()
    assert "paused" not in alert

    said = []
    for now in ("00:59", "01:01", "02:59", "03:01", "09:00"):
        watch(held, f"2026-03-11 {now}")
        said.append([alert.splitlines()[1] for alert in receiver.take()])

    [], [hold], [], [pause], [] = said
    assert hold == "Publication has been held since 2026-03-10 01:00 UTC, by amount_variance."
    assert pause.endswith("since 2026-03-10 03:00 UTC: a test")


def test_a_warehouse_that_another_program_has_open_alerts_once_from_a_run_and_the_daemon(site, receiver):
    site.configure(f'{ALERTS}load_deadline = "23:59:59"')
    script = "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", script, site.home.warehouse], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        with pytest.raises(WaybillError, match="Another program"):
            site.run()
        [alert] = receiver.take()
        watch(site, clock.real_now())
        report = status(site, "2026-03-09 02:00")
        other.communicate(b"\n")

    assert "warehouse.duckdb open, so nothing can load." in alert
    assert "warehouse.duckdb open, so nothing can load." in report
    assert receiver.take() == []
    assert "Nothing is wrong." in status(site, "2026-03-09 02:00")


@pytest.mark.parametrize(
    ("damage", "words"), [(Path.unlink, "is missing"), (lambda f: os.truncate(f, 9), "has changed")]
)
def test_a_published_file_that_is_lost_or_cut_alerts_and_readers_are_not_safe(site, receiver, damage, words):
    site.configure(ALERTS)
    damage(file := max(site.home.published.glob("changes/*.parquet"), key=lambda file: file.stat().st_size))

    for _ in range(2):
        watch(site, "2026-03-09 02:00")

    [alert] = receiver.take()
    assert alert.startswith("Waybill: readers are not safe")
    assert f"{file.name} {words}" in alert
    assert "Readers    NOT safe" in status(site, "2026-03-09 02:00")


@pytest.mark.parametrize("by_daemon", [False, True])
@pytest.mark.parametrize("words", ["is missing", "is damaged", "is older"])
def test_private_state_that_cannot_be_trusted_alerts_once_and_names_recover(site, receiver, words, by_daemon):
    before = site.home.warehouse.read_bytes()
    site.pause("2026-03-09 02:00")
    site.configure(f'{ALERTS}load_deadline = "23:59:59"')
    site.home.warehouse.write_bytes(before if words == "is older" else b"torn" * 9000)
    if words == "is missing":
        shutil.rmtree(site.home.private)

    assert status(site, "2026-03-09 02:00").endswith("Next: waybill recover")
    if by_daemon:
        watch(site, clock.real_now())
    for _ in range(2):
        with pytest.raises(WaybillError, match="waybill recover"):
            site.run()

    [alert] = receiver.take()
    assert f"warehouse.duckdb {words}" in alert
    assert f"waybill recover --home {site.root}" in alert


def test_a_run_with_the_clock_a_year_ahead_alerts_with_the_way_back(site, receiver, monkeypatch):
    site.configure(ALERTS)
    ahead = clock.real_now() + timedelta(365)
    with monkeypatch.context() as wrong:
        wrong.setattr(clock, "real_now", lambda: ahead)
        with site.session():
            pass
    with pytest.raises(WaybillError, match="--clock"):
        site.run()
    [alert] = receiver.take()
    assert "waybill recover --clock --home" in alert
    assert status(site, clock.real_now()).endswith("Next: waybill recover --clock")


def test_a_source_that_cannot_be_read_and_a_warning_alert_at_once_and_a_dead_link_after_a_day(home, receiver):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        link = f"http://127.0.0.1:{closed.getsockname()[1]}/{SECRET}"
        home.configure(f'{ALERTS}load_deadline = "23:59"\n[reports.rates]\nurl = "{link}"\n[sources.acne]\n')
        (home.home.inbox / "events/bolt").symlink_to(home.root / "unmounted")
        for hour in (1, 2):
            with pipeline.session(home.home, "run", moment(f"2026-03-09 0{hour}:00")) as writer:
                for feed in ("events", "reports"):
                    deliveries.land(writer, feed)
                writer.record_outcome("unchanged")

    [alert] = receiver.take()
    assert "1 source can't be read" in alert
    assert "events/bolt, since 2026-03-09 01:00 UTC" in alert
    assert "[sources.acne] is not used" in alert
    report = status(home, "2026-03-09 03:00")
    assert "2 sources can't be read" in report
    assert "acne" not in report

    watch(home, "2026-03-10 00:59")
    assert receiver.take() == []
    for _ in range(2):
        watch(home, "2026-03-10 01:01")
    [alert] = receiver.take()
    assert "reports/rates" in alert
    assert SECRET not in alert


def test_a_test_with_no_declaration_still_gets_a_notice_with_a_command(site):
    result = CheckResult("not_null_depots_name", "warn", (Failure(None, None, 3, "3 rows fail"),))
    with site.private() as warehouse:
        finding = of_check(warehouse, result)
    assert finding.lines()[:2] == ["not_null_depots_name failed.", "  3 rows fail"]
    assert finding.action() == "waybill dbt test --select not_null_depots_name"
