"""`waybill ui` as a service, and its upkeep of Dagster's history."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
import requests
import yaml

from support.homes import WAYBILL
from support.on_call import ALERTS, CARRIERS, SECRET, day_of
from waybill.cli import homes
from waybill.core.errors import UsageError
from waybill.orchestration import history

RELEASE_1_SETTINGS = "# Mine.\ntelemetry:\n  enabled: false\nnux:\n  enabled: false\n"


def until(condition, log):
    deadline = time.monotonic() + 400
    while not (result := condition()):
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.5)
    return result


def descendants(pid):
    """Each one's id and command line."""
    table = subprocess.run(["ps", "-eww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
    rows, found = [line.split(None, 2) for line in table.splitlines()], {pid: ""}
    for _ in range(8):
        found |= {int(child): words for child, parent, words in rows if int(parent) in found}
    return found


def are_gone(pids):
    states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True, text=True)
    return all(state.startswith("Z") for state in states.stdout.split())


@contextmanager
def service(site, port, log, *options):
    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(requests.RequestException):
            return requests.get(f"http://127.0.0.1:{port}/server_info", timeout=30).ok

    with log.open("w") as output:
        process = subprocess.Popen(
            [WAYBILL, "ui", "--port", str(port), "--home", site.root, *options], stdout=output, stderr=output
        )
    try:
        until(is_up, log)
        yield process
    finally:
        process.terminate()
        process.wait()


def may_launch(port):
    query = {"query": "{ permissions { permission value } }"}
    answer = requests.post(f"http://127.0.0.1:{port}/graphql", json=query, timeout=100).json()
    return {each["permission"]: each["value"] for each in answer["data"]["permissions"]}["launch_pipeline_execution"]


def test_another_address_is_served_only_when_that_is_acknowledged_or_read_only(home, monkeypatch):
    served = []
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: socket.socket())
    monkeypatch.setattr("waybill.orchestration.service.serve", lambda _, *how: served.append(how))
    with pytest.raises(UsageError, match="no login"):
        homes.ui(home.root, host="0.0.0.0")
    for options in ({}, {"host": "::1"}, {"host": "0.0.0.0", "read_only": True}, {"host": "::", "without_login": True}):
        homes.ui(home.root, **options)
    assert served == [(3000, "127.0.0.1", False), (3000, "::1", False), (3000, "0.0.0.0", True), (3000, "::", False)]


@pytest.mark.long
@pytest.mark.slow
def test_the_service_fails_when_its_daemon_is_killed_and_loads_and_alerts_once_restarted(site, receiver, tmp_path):
    site.configure(f'{ALERTS}load_deadline = "00:00"')
    settings = site.home.dagster / "dagster.yaml"
    settings.write_text(RELEASE_1_SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, log = free.getsockname()[1], tmp_path / "service.log"

    with site.session("2026-03-09 03:00"), service(site, port, log, "--read-only") as process:
        assert not may_launch(port)
        [overdue] = until(receiver.take, log)
        assert "No load has finished by 00:00" in overdue
        assert "A run is still in progress." in overdue
        assert "already running" in site.cli("ui", "--port", port + 1, expect=1).stderr
        family = descendants(process.pid)
        [daemon] = [pid for pid, words in family.items() if "dagster._daemon" in words]
        os.kill(daemon, signal.SIGKILL)
        assert process.wait(200) == 1
    assert are_gone(family)
    assert log.read_text().endswith("The service has stopped: Dagster's daemon or web server has died.\n")
    assert "superseded" not in log.read_text()
    assert "`waybill ui` has stopped" in receiver.take()[0]
    assert settings.read_text().startswith(RELEASE_1_SETTINGS)
    assert yaml.safe_load(settings.read_text())["run_monitoring"]["enabled"]

    site.deliver("events/cents.csv", [row for name in CARRIERS for row in day_of(9, name, scale=100)])
    with dg.DagsterInstance.from_config(str(site.home.dagster)) as instance:
        # As many as the queue has places.
        killed = [add_run(instance, dg.DagsterRunStatus.STARTED) for _ in range(10)]
        with service(site, port, log) as process:
            assert may_launch(port)
            tags = '{"dagster/partition": "2026-03-09", "waybill/pending_only": "true"}'
            launch = ["job", "launch", "-m", "waybill.definitions", "-j", "nightly_load", "--tags", tags]
            places = {"WAYBILL_HOME": str(site.root), "DAGSTER_HOME": str(site.home.dagster)}
            subprocess.run(
                [sys.executable, "-m", "dagster", *launch], env=os.environ | places, cwd=tmp_path, check=True
            )
            until(lambda: any("amount_variance failed" in alert for alert in receiver.take()), log)
            family = descendants(process.pid)
            process.terminate()
            assert process.wait(200) == 0
        assert {instance.get_run_by_id(run_id).status for run_id in killed} == {dg.DagsterRunStatus.FAILURE}
    assert are_gone(family)
    assert SECRET not in log.read_text()


def add_run(instance, status):
    return instance.add_run(dg.DagsterRun(job_name="nightly_load", status=status)).run_id


def test_a_run_is_failed_once_its_process_has_gone_and_not_before(home):
    started_at, instance = (
        datetime.now(UTC) - timedelta(hours=1),
        dg.DagsterInstance.from_config(str(home.home.dagster)),
    )
    with instance, subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        run_id = add_run(instance, dg.DagsterRunStatus.STARTING)
        instance.report_dagster_event(dg.DagsterEvent("PIPELINE_START", "nightly_load", pid=process.pid), run_id)

        history.fail_killed_runs(home.home, instance, started_at)
        assert instance.get_run_by_id(run_id).status == dg.DagsterRunStatus.STARTED
        process.communicate(b"\n")
        history.fail_killed_runs(home.home, instance, started_at)
        assert instance.get_run_by_id(run_id).status == dg.DagsterRunStatus.FAILURE


def test_old_runs_are_pruned_but_for_the_last_to_make_each_partition(home):
    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["monday", "tuesday"]))
    def days() -> None:
        pass

    with dg.DagsterInstance.from_config(str(home.home.dagster)) as instance:
        old, *kept = (
            dg.materialize([days], instance=instance, partition_key=day).run_id
            for day in ("monday", "tuesday", "monday")
        )
        history.prune(home.home, instance, datetime.now(UTC) + timedelta(days=89))
        assert len(instance.get_run_ids()) == 3
        history.prune(home.home, instance, datetime.now(UTC) + timedelta(days=91))
        assert set(instance.get_run_ids()) == set(kept)
    assert list(home.home.dagster.rglob(f"{old}*")) == []
