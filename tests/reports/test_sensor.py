"""The sensor and its job, first one look at a time and then under a real daemon."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import dagster as dg
import pytest

from reports.shelf import A, B
from waybill.core.errors import WaybillError
from waybill.orchestration import build_definitions
from waybill.orchestration import reports as wiring
from waybill.transform import dbt_runner
from waybill.warehouse.writer import writer_lock

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Daemon:
    """Does what Dagster's daemon would, when told."""

    def __init__(self, home, instance):
        self.instance, self.definitions = instance, build_definitions(home)
        self.job = self.definitions.resolve_job_def("capture_reports")

    def look(self):
        return self.definitions.resolve_sensor_def("report_changed")(dg.build_sensor_context(instance=self.instance))

    def run(self):
        request = self.look()
        assert isinstance(request, dg.RunRequest), request
        return self.job.execute_in_process(
            request.run_config | QUIET, instance=self.instance, tags=request.tags, raise_on_error=False
        )

    def materialize(self, name):
        assert self.job.execute_in_process(QUIET, asset_selection=[dg.AssetKey(name)]).success


@pytest.fixture
def daemon(home):
    with dg.DagsterInstance.ephemeral() as instance:
        yield Daemon(home.home, instance)


def test_a_b_a_gives_three_versions_and_three_files_though_the_run_for_b_fails(shelf, daemon, monkeypatch):
    def fail(*_):
        raise WaybillError("dbt could not run")

    assert daemon.look().skip_message == "No report has changed."
    shelf.put(A)
    assert daemon.run().success
    shelf.put(B)
    with monkeypatch.context() as patch:
        patch.setattr(dbt_runner, "build", fail)
        patch.setattr(wiring, "FIRST_RETRY_SECONDS", 600)
        assert not daemon.run().success
        assert "The next try is in" in daemon.look().skip_message
        patch.setattr(wiring, "FIRST_RETRY_SECONDS", 0)
        assert isinstance(daemon.look(), dg.RunRequest)
    monkeypatch.setattr(wiring, "FIRST_RETRY_SECONDS", 600)
    shelf.put(A)
    assert daemon.run().success

    assert [shelf.show("rates", "--report-version", number) for _, number, _ in shelf.versions()] == [A, B, A]
    assert sorted(shelf.downstream()) == ["rates/1.csv", "rates/2.csv", "rates/3.csv"]
    records = daemon.instance.fetch_materializations(dg.AssetKey("report_keys"), limit=9, ascending=True).records
    assert [record.asset_materialization.metadata["report_version"].value for record in records] == [1, 2, 3]
    shelf.put(A)
    assert daemon.look().skip_message == "No report has changed."


def test_the_sensor_waits_for_a_live_run_and_not_for_a_killed_one(shelf, daemon, monkeypatch):
    shelf.put(A)
    with writer_lock(shelf.site.home):
        assert daemon.look().skip_message == "A run is under way."
    daemon.instance.create_run_for_job(daemon.job, status=dg.DagsterRunStatus.STARTED)
    assert daemon.look().skip_message == "A run is under way."
    monkeypatch.setattr(wiring, "SECONDS_TO_TAKE_THE_LOCK", 0)
    assert isinstance(daemon.look(), dg.RunRequest)


def test_the_assets_can_be_materialized_alone_in_any_order(shelf, daemon):
    shelf.put(A)
    for name in ("report_keys", "snap_reports", "raw_reports", "reports_with_fingerprint", "report_keys"):
        daemon.materialize(name)
    assert shelf.versions() == []
    daemon.materialize("snap_reports")
    assert (shelf.versions(), shelf.downstream()) == ([("rates", 1, 2)], {})
    assert daemon.run().success
    assert list(shelf.downstream()) == ["rates/1.csv"]


def test_the_reports_are_in_the_nightly_job_and_depend_on_no_shipment_asset(daemon):
    graph = daemon.definitions.resolve_job_def("nightly_load").asset_layer.asset_graph
    names = ["raw_reports", "report_fingerprints", "reports_with_fingerprint", "snap_reports", "report_keys"]
    parents = [{key.to_user_string() for key in graph.get(dg.AssetKey(name)).parent_keys} for name in names]
    assert parents == [set(), {names[0]}, set(names[:2]), {names[2]}, {names[3]}]


def wait_for(condition, log):
    """Far longer than it takes, so that a busy machine does not fail the test."""
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.5)


@pytest.mark.long
@pytest.mark.slow
def test_under_a_daemon_overwriting_a_report_yields_its_downstream_file(shelf, tmp_path, record_property):
    home, log = shelf.site.home, tmp_path / "daemon.log"
    shelf.put(A)
    shelf.capture()
    with log.open("w") as output:
        process = subprocess.Popen(
            [Path(sys.executable).with_name("dagster-daemon"), "run", "-m", "waybill.definitions"],
            env=os.environ | {"WAYBILL_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)},
            cwd=home.dagster,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        wait_for(lambda: "No report has changed." in log.read_text(), log)
        shelf.put(B)
        overwritten_at = time.monotonic()
        wait_for(lambda: "rates/2.csv" in shelf.downstream(), log)
        record_property("seconds_to_downstream_file", round(time.monotonic() - overwritten_at))
        wait_for(lambda: len(shelf.versions()) == 2, log)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert shelf.downstream() == {"rates/1.csv": "lane\nA\nB\n", "rates/2.csv": "lane\nA\nC\n"}
