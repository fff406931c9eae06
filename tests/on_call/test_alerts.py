import logging
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support.homes import moment
from support.on_call import ALERTS, CARRIERS, SECRET, Receiver, day_of, status
from waybill.core.errors import WaybillError
from waybill.operations import alerts, pipeline
from waybill.operations.alerts.outbox import Alert, Outbox
from waybill.operations.alerts.watching import watch

NINTH = [row for name in CARRIERS for row in day_of(9, name)]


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
    site.run("2026-03-10 02:00")

    [alert] = receiver.take()
    assert alert.startswith("Waybill: publication is held (amount_variance, refused file, break)")
    assert "amount_variance failed on 2026-03-09 for ACME" in alert
    assert f"waybill withdraw events/cents.csv --reason amount_variance --home {site.root}" in alert
    assert "waybill accept --by WHO --reason WHY" in alert
    assert "events/notes.csv: " in alert
    assert "1 new break on 2026-03-01 for BOLT" in alert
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
    assert site.version == 2

    with monkeypatch.context() as killed:
        killed.setattr(Outbox, "post", lambda *_: sys.exit())
        with pytest.raises(SystemExit), site.session("2026-03-10 02:00"):
            pass
    assert receiver.take() == []

    tenth = [row for name in CARRIERS for row in day_of(10, name)]
    site.night("2026-03-11", events=tenth + day_of(9, "ACME", 1, start=40))

    [alert] = receiver.take()
    assert "row_count_variance failed on 2026-03-09.\n  160 rows against a usual 400" in alert
    assert "waybill pause --reason row_count_variance" in alert


def test_a_failed_run_alerts_once_until_a_run_has_gone_well(site, receiver):
    site.configure(ALERTS)

    def fail(now):
        with pytest.raises(WaybillError), site.session(now) as writer, pipeline.step(writer):
            raise WaybillError("dbt could not build changes")
        return receiver.take()

    [alert] = fail("2026-03-09 02:00")
    assert "The run failed.\n  dbt could not build changes" in alert
    assert status(site, "2026-03-09 02:05").endswith("Next: waybill run")
    assert fail("2026-03-09 03:00") == []
    with site.session("2026-03-09 04:00") as writer:
        writer.record_outcome("unchanged")
    assert len(fail("2026-03-09 05:00")) == 1


def test_a_run_whose_warehouse_has_broken_down_still_alerts(site, receiver):
    site.configure(ALERTS)
    with pytest.raises(WaybillError), site.session("2026-03-09 02:00") as writer:
        writer.warehouse.connection.close()
        raise WaybillError("the disk is full")
    [alert] = receiver.take()
    assert "The run failed." in alert


def test_a_run_with_nothing_to_send_does_not_import_apprise(site, receiver, monkeypatch):
    site.configure(ALERTS)
    monkeypatch.setitem(sys.modules, "apprise", None)
    with site.session("2026-03-09 02:00"):
        pass
    assert (receiver.attempts, Outbox(site.home).unsent()) == (0, [])


def test_each_url_gets_each_alert_once_and_in_order_and_a_bad_one_is_named_by_its_place(home, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    other, outbox = Receiver(), Outbox(home.home)
    other.is_down = True
    good = [f"json://{each.address}/hook/{SECRET}" for each in (receiver, other)]
    for name in ("b", "a", "b"):
        outbox.post(name, Alert(name, "text"))

    # Bound and not listening, so that a connection is refused.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        bad = [f"json://127.0.0.1:{closed.getsockname()[1]}/{SECRET}", f"nosuch://{SECRET}", "json://${NOT_SET}/x"]
        problems = outbox.send(good + bad)

    assert [problem.split(": ")[1] for problem in problems] == [
        "URL 2 of [alerts] could not be reached, or refused it.",
        "URL 3 of [alerts] could not be reached, or refused it.",
        "URL 4 of [alerts] is not a URL that Apprise understands.",
        "URL 5 of [alerts] needs the environment variable NOT_SET, which is not set.",
    ]
    assert (receiver.take(), other.attempts) == (["b\ntext", "a\ntext"], 1)

    other.is_down = False
    assert outbox.send(good) == []
    assert (receiver.take(), other.take(), outbox.unsent()) == ([], ["b\ntext", "a\ntext"], [])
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
        watch(home.home, home.home.settings(), moment(now))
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


def wait_for(receiver, count, log):
    taken, deadline = [], time.monotonic() + 400
    while len(taken := taken + receiver.take()) < count:
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.2)
    return taken


def test_the_daemon_retries_reports_a_stuck_run_and_alerts_from_the_runs_it_starts(site, receiver, tmp_path):
    site.configure(f'{ALERTS}load_deadline = "00:00"')
    site.deliver("events/notes.csv", "just,some\nwords,here\n")
    receiver.is_down = True
    site.run("2026-03-09 02:00")
    receiver.is_down = False
    site.deliver("events/cents.csv", day_of(9, "ACME", scale=100) + NINTH[100:])

    programs, log = Path(sys.executable).parent, tmp_path / "daemon.log"
    where = {
        "cwd": site.home.dagster,
        "env": os.environ | {"WAYBILL_HOME": str(site.root), "DAGSTER_HOME": str(site.home.dagster)},
    }
    with log.open("w") as output:
        daemon = subprocess.Popen(
            [programs / "dagster-daemon", "run", "-m", "waybill.definitions"],
            **where,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with site.session("2026-03-09 03:00"):
            late, overdue = wait_for(receiver, 2, log)
        assert "events/notes.csv" in late
        assert "No load has finished by 00:00" in overdue
        assert "A run is still in progress." in overdue

        tags = '{"dagster/partition": "2026-03-09", "waybill/pending_only": "true"}'
        launch = ["job", "launch", "-m", "waybill.definitions", "-j", "nightly_load", "--tags", tags]
        subprocess.run([programs / "dagster", *launch], **where, check=True)
        [held] = wait_for(receiver, 1, log)
        assert "amount_variance failed on 2026-03-09 for ACME" in held
        assert "notes.csv" not in held
    finally:
        with suppress(ProcessLookupError):
            os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()
    assert SECRET not in log.read_text()
